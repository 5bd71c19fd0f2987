"""Reads the workspace: what each mutant changes, what became of it, and what mutmut left alone."""

import ast
from dataclasses import dataclass
from difflib import SequenceMatcher

from mutmut.mutation.data import MutantLineSpans
from mutmut.utils.format_utils import orig_function_and_class_names_from_key

from .child import KILLED, NO_TESTS, SKIPPED, SURVIVED, TIMED_OUT
from .measurement import ROOT
from .workspace import MUTATED, PACKAGE, results_of

_FATES = {
    KILLED: "killed",
    TIMED_OUT: "timed out",
    SURVIVED: "survived",
    NO_TESTS: "no tests",
    SKIPPED: "not tried",
    None: "not tried",
}
FATES = (*dict.fromkeys(_FATES.values()), "crashed")
_FUNCTIONS = ast.FunctionDef | ast.AsyncFunctionDef


@dataclass(frozen=True)
class Mutant:
    name: str
    function: str
    change: str
    """The changed lines, as `old => new`."""
    fate: str

    @property
    def dead(self):
        return self.fate in ("killed", "timed out")

    @property
    def survived(self):
        return not self.dead and self.fate != "not tried"


def mutants_of(source):
    lines = (MUTATED / PACKAGE / source).read_text(encoding="utf-8").splitlines()
    spans = MutantLineSpans.load(PACKAGE / source).span_by_function_name

    def text_of(generated, plain):
        span = spans[generated]
        return [line.replace(generated, plain).strip() for line in lines[span.start - 1 : span.end]]

    for name, code in results_of(source).exit_code_by_key.items():
        plain, owner = orig_function_and_class_names_from_key(name)
        generated = name.rpartition(".")[2]
        original = generated.rpartition("_")[0] + "_orig"
        change = _difference(text_of(original, plain), text_of(generated, plain))
        function = f"{owner}.{plain}" if owner else plain
        yield Mutant(name, function, change, _FATES.get(code, "crashed"))


def _difference(old, new):
    steps = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    edits = [step for step in steps if step[0] != "equal"] or [("equal", 0, 0, 0, 0)]
    (_, old_start, _, new_start, _), (_, _, old_end, _, new_end) = edits[0], edits[-1]
    change = f"{' '.join(old[old_start:old_end])} => {' '.join(new[new_start:new_end])}"
    return change.strip()


def left_alone(source, mutants):
    """The functions without a mutant, and how many lines assign outside any function."""
    mutated = {mutant.function for mutant in mutants}
    module = ast.parse((ROOT / source).read_text(encoding="utf-8"))
    classes = [node for node in module.body if isinstance(node, ast.ClassDef)]
    named = [("", node) for node in module.body]
    named += [(f"{owner.name}.", node) for owner in classes for node in owner.body]
    skipped = [
        (prefix + node.name, node)
        for prefix, node in named
        if isinstance(node, _FUNCTIONS) and prefix + node.name not in mutated
    ]
    values = [n for _, n in named if isinstance(n, ast.Assign | ast.AnnAssign) and n.value]
    return {
        "decorated functions": [name for name, node in skipped if node.decorator_list],
        "functions with nothing to mutate": [name for name, n in skipped if not n.decorator_list],
        "lines of module and class constants": sum(n.end_lineno - n.lineno + 1 for n in values),
    }
