# For v1beta1: a 1.x server can't read what the 2.x compiler writes. It is stored, never run.
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata:
  generateName: nightbench-
spec:
  entrypoint: greet
  arguments:
    parameters:
      - name: text
        value: good morning
  templates:
    - name: greet
      container:
        image: busybox
        command: [echo, "{{workflow.parameters.text}}"]
