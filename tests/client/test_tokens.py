import pytest

from keepwell.client.code.lines import split_lines
from keepwell.client.code.syntax.tokens import Code


def digest(path, text):
    return Code(path, split_lines(text.encode())).whole_digest


@pytest.mark.parametrize(
    ("path", "one", "other"),
    [
        ("a.py", "if a:\n  b = 'it\\'s'\n", 'if (a):\r\n\tb="it\'s"\r\n'),
        ("a.py", "x = f(a, b) + c", "x = (\n    f(\n        a,\n        b,\n    )\n    + c\n)"),
        ("a.py", "from a import b, \\\n  c", "from a import (\n    b,\n    c,\n)"),
        ("a.py", "if a: b(); c()", "if a:\n    b()\n    c()"),
        ("a.py", "f('a ' F'{b+1}', 0XFF, 1., U'c')  #d", 'f(f"a {b + 1}", 0xFF, 1.0, "c")  # d'),
        ("a.py", "# One two\n# three\nx = 1", "\ufeff# One\n# two three\n\n\nx = 1"),
        ("a.js", "f(x => a && b || c, {'k': .50})", "f(\n  (x) => (a && b) || c,\n  { k: 0.5, },\n);"),
        ("a.ts", "type A = {a: 'x' | 'y', b: 1}", 'type A = {\n  a:\n    | "x"\n    | "y";\n  b: 1;\n};'),
        ("a.ts", "s.replace(/['\"]/g, `${a+b}`)", "s.replace(\n  /['\"]/g,\n  `${a + b}`,\n);"),
        ("a.jsx", "return <p a='b'>It's <b/></p>", 'return (\n  <p a="b">\n    It\'s{" "}\n    <b />\n  </p>\n);'),
        ("a.go", "if a {\n\tb(c)\n}", "if a {\n  b(\n    c,\n  )\n}"),
        ("a.css", "a{color:#FFF;top:.5em}", "a {\n  color: #fff;\n  top: 0.5em;\n}"),
        ("a.yml", "a:\n- b: 'c'\n  d: [1,2]", 'a:\n    - b: "c"\n      d: [1, 2]'),
        ("a.md", "* One *two*\n  three", "- One _two_ three"),
    ],
)
def test_formatting_does_not_count(path, one, other):
    assert digest(path, one) == digest(path, other)


@pytest.mark.parametrize(
    ("path", "one", "other"),
    [
        ("a.py", "x = (a + b) * c", "x = a + b * c"),
        ("a.py", "x = a - (b - c)", "x = a - b - c"),
        ("a.py", "x = (-a) ** 2", "x = -a ** 2"),
        ("a.py", "x = (a if b else c) if d else e", "x = a if b else c if d else e"),
        ("a.py", "if not (a or b): c", "if not a or b: c"),
        ("a.py", "x = (1,)", "x = (1)"),
        ("a.py", "f((a, b))", "f(a, b)"),
        ("a.py", "assert (a, b)", "assert a, b"),
        ("a.py", "x = f()", "x = f"),
        ("a.py", "x = 1.0", "x = 1"),
        ("a.py", "x = ['a', 'b']", "x = ['a' 'b']"),
        ("a.py", "', '.join(a)", "','.join(a)"),
        ("a.py", "x = f'{a}'", "x = '{a}'"),
        ("a.py", "x = '1.10'", "x = '1.1'"),
        ("a.py", "a()", "# a()"),
        ("a.py", "if a:\n    b()\n    c()", "if a:\n    b()\nc()"),
        ("a.js", "x = a && (b || c)", "x = a && b || c"),
        ("a.js", "x = (await a).b", "x = await a.b"),
        ("a.js", "x = (a ? b : c) ? d : e", "x = a ? b : c ? d : e"),
        ("a.js", "x = `${a} ${b}`", "x = `${a}${b}`"),
        ("a.js", "x = 'a'", "x = a"),
        ("a.js", "a == b", "a === b"),
        ("a.c", "x = 'a';", 'x = "a";'),
        ("a.sh", "echo '$a'", 'echo "$a"'),
        ("a.yml", "a:\n  b: 1\n  c: 2", "a:\n  b: 1\nc: 2"),
        ("a.yml", "python: 3.10", "python: 3.1"),
        ("a.bin", "a\0 b", "a\0b"),
    ],
)
def test_a_change_of_meaning_counts(path, one, other):
    assert digest(path, one) != digest(path, other)
