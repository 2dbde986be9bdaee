"""A small program in each language, and a commit that slows one function and harmlessly edits twenty others.

`main` calls `middle`, which calls `planted` and eighteen helpers. All of them are edited, and all do some work.
"""

from typing import NamedTuple

HELPERS = range(18)


class Language(NamedTuple):
    file: str
    settings: str
    function: str
    """With its name, its body, and the harmless edit."""
    loop: str
    call: str
    harmless: str
    main: str
    other_files: dict = {}

    def files(self, *, is_edited):
        def function(name, *statements):
            return self.function.format(name=name, body="\n".join([*([self.harmless] * is_edited), *statements]))

        helpers = [function(f"helper{n}", self.loop.format(times=1 + n % 3, factor=31 + 2 * n)) for n in HELPERS]
        planted = function("planted", self.loop.format(times=50 if is_edited else 1, factor=29))
        middle = function("middle", *(self.call.format(name) for name in [*(f"helper{n}" for n in HELPERS), "planted"]))
        outer = function("outer", self.call.format("middle"))
        return {
            self.file: self.main.replace("FUNCTIONS", "\n".join([*helpers, planted, middle, outer])),
            **self.other_files,
        }


LANGUAGES = {
    "python": Language(
        "tool.py",
        'runner = "asv"',
        "def {name}(x):\n{body}\n    return x\n",
        "    for i in range({times} * 1000):\n        x = (x * {factor} + i) % 1009",
        "    x = {}(x)",
        "    x += 1",
        "FUNCTIONS",
        {"benchmarks/__init__.py": "", "benchmarks/speed.py": "import tool\ndef time_all(): tool.outer(1)\n"},
    ),
    "c": Language(
        "tool.c",
        'build = "cc -O2 -g -o tool tool.c"\ncommand = "./tool"',
        "static unsigned {name}(unsigned x) {{\n{body}\n    return x;\n}}\n",
        "    for (unsigned i = 0; i < {times} * 200000; i++)\n        x = (x * {factor} + i) % 1009;",
        "    x = {}(x);",
        "    x += 1;",
        '#include <stdio.h>\nFUNCTIONS\nint main(int count, char **words) { printf("%u", outer(count)); }\n',
    ),
    "rust": Language(
        "src/main.rs",
        'build = "rustc -O -g -o tool src/main.rs"\ncommand = "./tool"',
        "fn {name}(mut x: u32) -> u32 {{\n{body}\n    x\n}}\n",
        "    x = (0..{times} * 200_000).fold(x, |x, i| (x * {factor} + i) % 1009);",
        "    x = {}(x);",
        "    x += 1;",
        'FUNCTIONS\nfn main() { println!("{}", outer(std::env::args().count() as u32)); }\n',
    ),
    "go": Language(
        "lib/tool.go",
        "command = \"go test -run '^$' -bench . -benchtime 20x ./... > {result}\"",
        "func {name}(x uint32) uint32 {{\n{body}\n\treturn x\n}}\n",
        "\tfor i := uint32(0); i < {times}*10000; i++ {{\n\t\tx = (x*{factor} + i) % 1009\n\t}}",
        "\tx = {}(x)",
        "\tx += 1",
        "package lib\n\nFUNCTIONS",
        {
            "go.mod": "module example.org/tool\n\ngo 1.19\n",
            "other/other_test.go": 'package other\nimport "testing"\nfunc TestNothing(t *testing.T) {}\n',
            "lib/tool_test.go": 'package lib\nimport "testing"\nvar kept uint32\n'
            "func BenchmarkAll(b *testing.B) { for i := 0; i < b.N; i++ { kept = outer(kept) } }\n",
        },
    ),
}
