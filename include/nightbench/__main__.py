from nightbench.cli import main

main()
