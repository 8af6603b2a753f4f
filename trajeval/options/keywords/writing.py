"""The options that say where a result goes, and in which form."""

from typing import Annotated, TypedDict

from trajeval.options import values
from trajeval.options.keywords.accepted import FilePath, Format
from trajeval.options.option import Option, Panel
from trajeval.options.values import choice, whole_number


class OutputKeywords(TypedDict, total=False):
    output: Annotated[
        FilePath | None,
        Option("Write the result to this file.", None, values.PATH, Panel.COMMON, short="-o", only_once=True),
    ]


class FormatKeywords(TypedDict, total=False):
    json: Annotated[bool, Option("Short for `--format json`.", False, values.SWITCH, Panel.COMMON)]
    format: Annotated[
        Format | None, Option("By default a table, or as --output ends.", None, choice(Format), Panel.OUTPUT)
    ]
    percent: Annotated[bool, Option("Show shares as percentages.", False, values.SWITCH, Panel.OUTPUT)]
    digits: Annotated[
        int | None, Option("Decimals: 4, or 2 with --percent.", None, whole_number(0, 17), Panel.OUTPUT)
    ]
