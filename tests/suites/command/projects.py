"""A small project for each recipe in the manual: its files, in which MS stands for the milliseconds that it takes.

They sleep, because that takes as long on a busy machine as on a quiet one.
"""

import json

from tests.repository import PYPROJECT

PYTHON = {
    "pyproject.toml": PYPROJECT.format(name="mylib"),
    "mylib/__init__.py": "import time\ndef fetch(): time.sleep(MS / 1000)\n",
    ".gitignore": "__pycache__\n.asv\n.codspeed\n.benchmarks\n",
}
PYTEST = "import mylib\ndef test_fetch(benchmark): benchmark.pedantic(mylib.fetch, rounds=7)\n"
# The conftest.py makes pytest put the checkout first on the path.
BESIDE = PYTHON | {"benchmarks/test_speed.py": PYTEST, "conftest.py": ""}

ASV = PYTHON | {
    "benchmarks/__init__.py": "",
    "benchmarks/speed.py": "import mylib\ndef time_fetch(): mylib.fetch()\ntime_fetch.rounds = 1\n",
    "asv.conf.json": json.dumps(
        {
            "version": 1,
            "project": "mylib",
            "repo": ".",
            "branches": ["main"],
            "environment_type": "virtualenv",
            "env_dir": ".asv/env",
            "results_dir": ".asv/results",
        }
    ),
}

GO = {
    "go.mod": "module example.org/mylib\n\ngo 1.19\n",
    "main.go": 'package main\nimport "time"\nfunc main() { time.Sleep(MS * time.Millisecond) }\n',
}
GO_BENCHMARK = """package main
import "testing"
func BenchmarkFetch(b *testing.B) { for i := 0; i < b.N; i++ { main() } }
"""

CARGO = """
[package]
name = "mylib"
version = "1.0.0"
edition = "2021"
[dev-dependencies]
criterion = { version = "0.5", default-features = false }
[[bench]]
name = "speed"
harness = false
"""
CRITERION = """
use std::time::Duration;
fn main() {
    let brief = Duration::from_millis(100);
    let mut all = criterion::Criterion::default().sample_size(10).warm_up_time(brief).measurement_time(brief);
    all.bench_function("fetch", |b| b.iter(mylib::fetch));
}
"""

POM = """<project><modelVersion>4.0.0</modelVersion>
<groupId>org.example</groupId><artifactId>mylib</artifactId><version>1.0</version>
<properties>
  <maven.compiler.source>17</maven.compiler.source><maven.compiler.target>17</maven.compiler.target>
</properties>
<dependencies><dependency>
  <groupId>org.openjdk.jmh</groupId><artifactId>jmh-generator-annprocess</artifactId><version>1.37</version>
</dependency></dependencies>
<build><plugins><plugin><artifactId>maven-shade-plugin</artifactId><version>3.5.1</version>
  <executions><execution><phase>package</phase><goals><goal>shade</goal></goals><configuration>
    <finalName>benchmarks</finalName>
    <transformers><transformer implementation="org.apache.maven.plugins.shade.resource.ManifestResourceTransformer">
      <mainClass>org.openjdk.jmh.Main</mainClass>
    </transformer></transformers>
  </configuration></execution></executions>
</plugin></plugins></build></project>
"""
JMH = """package example;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.*;
@Fork(1) @Warmup(iterations = 0) @Measurement(iterations = 3, time = 200, timeUnit = TimeUnit.MILLISECONDS)
public class Speed { @Benchmark public void fetch() throws Exception { Thread.sleep(MS); } }
"""

GOOGLE = """#include <benchmark/benchmark.h>
#include <unistd.h>
static void fetch(benchmark::State& state) { for (auto _ : state) usleep(MS * 1000); }
BENCHMARK(fetch)->Iterations(2);
BENCHMARK_MAIN();
"""

SCRIPT = """start=$(date +%s%N)
sleep 0.0MS
printf 'benchmark,value,unit\\nfetch,%s,ns\\n' $(($(date +%s%N) - start))
"""

PROJECTS = {
    "asv-runner": ((), ASV),
    "pytest-runner": ((), BESIDE),
    "pytest-checkout": (("make",), BESIDE | {"Makefile": "extensions:\n"}),
    "mylib": ((), BESIDE),
    "brief": ((), BESIDE),
    "shipped": ((), PYTHON | {"mylib/benchmarks/__init__.py": "", "mylib/benchmarks/test_speed.py": PYTEST}),
    "tool": (("go",), GO),
    "pyperf": (
        (),
        PYTHON
        | {
            "bench.py": "import mylib, pyperf\npyperf.Runner(processes=2, loops=1).bench_func('fetch', mylib.fetch)\n",
        },
    ),
    "asv": ((), ASV),
    "codspeed": ((), BESIDE),
    "go": (("go",), GO | {"main_test.go": GO_BENCHMARK}),
    "cargo": (
        ("cargo",),
        {
            "Cargo.toml": CARGO,
            "src/lib.rs": "pub fn fetch() { std::thread::sleep(std::time::Duration::from_millis(MS)) }\n",
            "benches/speed.rs": CRITERION,
        },
    ),
    "jmh": (("mvn",), {"pom.xml": POM, "src/main/java/example/Speed.java": JMH}),
    "google-benchmark": (("make", "g++"), {"bench.cc": GOOGLE, "Makefile": "LDLIBS = -lbenchmark -lpthread\n"}),
    "hyperfine": (("make", "hyperfine"), {"tool.c": "#include <unistd.h>\nint main(void) { usleep(MS * 1000); }\n"}),
    "script": ((), {"measure.sh": SCRIPT}),
    "startup": ((), PYTHON | {"mylib/__init__.py": "import time\ntime.sleep(MS / 200)\n"}),
}
"""The programs that each recipe needs, and its project's files."""
