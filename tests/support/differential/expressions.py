"""Templates that try each function, filter and test that Home Assistant adds to Jinja."""

PAYLOAD = (
    '{"n": 21.456, "s": "12.5", "t": "Hello Wörld", "list": [3, 1, 3, 2], "none": null, "map": {"b": 1, "a": [2]}}'
)

_OF_NUMBERS = ["sin", "cos", "tan", "asin", "acos", "atan", "sqrt", "log", "float", "int", "bool", "is_number"]
_OF_LISTS = ["average", "median", "statistical_mode", "flatten"]
_OF_TEXTS = ["md5", "sha1", "sha256", "sha512", "slugify"]
_MOMENT = "'2026-03-04T10:00:00+02:00'"

# Each is tried as a function and as a filter.
_CALLS = [
    *((name, each) for name in _OF_NUMBERS for each in ("0.5", "'1'", "'x'", "none", "value_json.missing")),
    *((name, "'x'", "default=7") for name in _OF_NUMBERS[:-1]),
    *((name, "value_json.missing", "7") for name in ("float", "int", "bool", "sqrt")),
    *((name, each) for name in _OF_LISTS for each in ("value_json.list", "[]", "[[1, [2]], 3]")),
    *((name, "value_json.t") for name in _OF_TEXTS),
    *((name, "[1, 2]", "[2, 3]") for name in ("intersect", "union", "difference", "symmetric_difference")),
    *((f"bitwise_{name}", "12", "10") for name in ("and", "or", "xor")),
    *(("bool", each) for each in ("'Yes '", "'disable'", "2", "0")),
    *(("int", *each) for each in (["'12.7'"], ["'ff'", "0", "16"], ["'0x1f'", "base=16"], ["-2.9"], ["'inf'", "3"])),
    *(("is_number", each) for each in ("'nan'", "'inf'", "true")),
    *(("typeof", each) for each in ("1", "value_json.map")),
    ("log", "100", "10"),
    ("average", "[]", "9"),
    ("average", "1", "2", "6"),
    ("atan2", "[1, 2]"),
    ("atan2", "1", "'x'", "4"),
    ("flatten", "[[1, [2]], 3]", "1"),
    ("shuffle", "[1, 2, 3, 4]", "seed=3"),
    ("clamp", "15", "0", "10"),
    ("wrap", "370", "0", "360"),
    *(
        ("remap", "130", "0", "100", "0", "255", each)
        for each in ("steps=4", "edges='clamp'", "edges='wrap'", "edges='mirror'")
    ),
    *(("iif", each, "'a'", "'b'", "'c'") for each in ("1", "''", "none")),
    ("combine", "value_json.map", "{'a': {'c': 1}}"),
    ("combine", "{'a': {'b': 1}}", "{'a': {'c': 1}}", "recursive=true"),
    ("apply", "'3'", "int"),
    ("slugify", "'A b'", "'-'"),
    ("pack", "258", "'>H'"),
    ("pack", "'x'", "'>H'"),
    ("unpack", "'000102' | from_hex", "'>H'", "1"),
    *(
        (name, each)
        for name in ("as_datetime", "as_timestamp")
        for each in (_MOMENT, "'2026-03-04'", "1700000000", "'x'", "none")
    ),
    ("as_datetime", "'x'", "5"),
    ("as_local", f"as_datetime({_MOMENT})"),
    *(("as_timedelta", f"'{each}'") for each in ("90", "1:30", "2 10:30:05.5", "P1DT2H", "-PT5M", "3 days", "x")),
    *(
        ("timedelta_string", f"timedelta(seconds={each})", count)
        for each in (0, 5400, 86399, 200000)
        for count in "012"
    ),
    *((name, "now() - timedelta(days=3)") for name in ("relative_time", "time_since")),
    ("time_until", "now() + timedelta(days=3, hours=2)", "2"),
    ("time_until", "'x'"),
]

EXPRESSIONS = [
    *(f"{name}({', '.join(arguments)})" for name, *arguments in _CALLS),
    *(f"({first}) | {name}({', '.join(others)})" for name, first, *others in _CALLS),
    *(
        f"{each} | round({how})"
        for each in ("value_json.n", "value_json.s", "'x'")
        for how in ("", "1", "1, 'ceil'", "1, 'floor'", "1, 'half'", "default=3")
    ),
    *(f"value_json.map | to_json({each})" for each in ("", "sort_keys=true", "pretty_print=true")),
    *(f"[value_json.t] | {each}" for each in ("to_json", "to_json(ensure_ascii=true)", "tojson")),
    *(f"{each} | ordinal" for each in (1, 2, 3, 11, 22, 113)),
    *(
        f"{each} is {test}"
        for each in ("[]", "(1,)", "set([1])", "'1'", "now()")
        for test in ("list", "tuple", "set", "string_like", "datetime", "is_number")
    ),
    *(f"1700000000 | timestamp_{each}" for each in ("utc", "local", "custom", "custom('%H:%M', false)")),
    *(f"'x' | timestamp_{each}(default=1)" for each in ("utc", "local", "custom")),
    *(
        f"value_json.t | regex_{each}"
        for each in (
            "match('h')",
            "match('h', true)",
            "search('W.')",
            "replace('l+', 'L')",
            "findall('l.')",
            "findall_index('l.', 1)",
        )
    ),
    *("value_json.s | add(2)", "value_json.s | multiply(2)", "'x' | multiply(2, 0)", "e", "pi", "tau", "min(3, 1)"),
    *("max([3, 1])", "min(1)", "max(['a', 'B'])", "value_json.missing | is_defined", "value_json.n | is_defined"),
    *("value_json.missing", "value_json.missing.deeper", "value_json.none", "value_json.map"),
    *("value_json.list | contains(2)", "value_json.list is contains(9)", "'3' is apply(int)", "'ab' is match('b')"),
    *("'ab' is search('b')", "'a' | ord", "'[1]' | from_json", "'x' | from_json", "'x' | from_json(4)"),
    *("'6162' | from_hex", "'ö' | base64_encode", "'w7Y=' | base64_decode", "'w7Y=' | base64_decode(none)"),
    *("urlencode({'a': 'b c'})", "'b c' | urlencode", "zip([1], [2]) | list", "tuple([1])", "[7] | random"),
    *("now().year > 2000", "utcnow().tzinfo", "today_at('10:15').minute", "('10:15' | today_at).hour"),
    *("today_at().hour", "strptime('4/3', '%d/%m')", "strptime('x', '%d', 1)", "'%.1f' | format(value_json.n)"),
    *("value | length", "1 / 0", "nothing(1)", "1 | nothing", "1 is nothing"),
]
TEMPLATES = [
    *(f"{{{{ {each} }}}}" for each in EXPRESSIONS),
    "{% for each in value_json.list %}{% if each == 1 %}{% break %}{% endif %}{{ each }}{% endfor %}",
    "{% set found = namespace(n=1) %}{% do 1 %}{% set found.n = 2 %} {{ found.n }} ",
    *(
        f"{{% macro macro_twice(x, returns) %}}{{% do returns(x * 2) %}}{{% endmacro %}}{{{{ {each}(4) + 1 }}}}"
        for each in ("as_function(macro_twice)", "(macro_twice | as_function)")
    ),
]
