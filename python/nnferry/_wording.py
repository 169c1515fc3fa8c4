"""The library's advice names options of the command. Here they become keywords."""

import re

_KEYWORDS = {
    "-o": "`output`",
    "--dtype": "`dtypes`",
    "--float16": "float16=True",
    "--from": "`start`",
    "--inputs": "`inputs`",
    "--keep-defaults": "keep_defaults=True",
    "--max-growth": "`max_growth`",
    "--max-memory": "`max_memory`",
    "--no-verify": "verify=False",
    "--opset": "`opset`",
    "--other-params": "`other_params`",
    "--outputs": "`outputs`",
    "--params": "`params`",
    "--shape": "`shapes`",
    "--skip": "`skip`",
    "--to": "`end`",
    "--without": "`without`",
    "needs NAME= here": "must be a dict by input name here",
    "data=1,3,224,224 or data=batch,3,height,width": "(1, 3, 224, 224) or ('batch', 3, 'height', 'width')",
}
_ONE_SHAPE = r"--shape (\S+)=([\w?]+(?:,[\w?]+)*)"
# Whole commands and names in quotes stay as they are.
_OPTION = re.compile(
    rf"""`[^`]*` | (?<!\w)'[^']*'
    | (?P<shapes>(?:{_ONE_SHAPE.replace(" ", r"[ ]")}(?:[ ](?=--shape))?)+)
    | --opset[ ](?P<opset>\d+)
    | --skip[ ](?P<skip>[\w-]+)$
    | (?<![\w/-])(?P<option>{"|".join(map(re.escape, _KEYWORDS))})(?![\w-])""",
    re.VERBOSE,
)


def _respell(found: re.Match[str]) -> str:
    if found["shapes"]:
        return f"shapes={dict(re.findall(_ONE_SHAPE, found['shapes']))}"
    if found["opset"]:
        return f"opset={found['opset']}"
    if found["skip"]:
        return f"skip={found['skip']!r}"
    return _KEYWORDS.get(found["option"], found[0])


def in_python_terms(message: str) -> str:
    return _OPTION.sub(_respell, message)
