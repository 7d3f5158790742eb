"""JUnit XML, with a test case per gate.

Runs are not test cases: a failed run that the pass rate absorbs would show as a failure in a batch that passed.
"""

from collections import Counter
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from scoring.render import phrases
from scoring.render.phrases import one_line
from scoring.scorecard import Gate, Scorecard

_ELEMENTS = {"fail": "failure", "blocked": "error", "waiting": "skipped"}
MAX_RUNS = 100


def render(card: Scorecard) -> str:
    # With no gate in force, one skipped case keeps a reader from showing an empty suite as a success.
    gates = card.gates or (Gate(name="informational", outcome="waiting", message=phrases.meaning(card)),)
    outcomes = Counter(gate.outcome for gate in gates)
    counts = {
        "tests": str(len(gates)),
        "failures": str(outcomes["fail"]),
        "errors": str(outcomes["blocked"]),
        "skipped": str(outcomes["waiting"]),
    }
    name = one_line(phrases.subject(card))
    root = Element("testsuites", counts, name="reviewapp")
    suite = SubElement(root, "testsuite", counts, name=name)
    properties = SubElement(suite, "properties")
    for key, value in [("Verdict", card.verdict.verdict), *phrases.facts(card)]:
        SubElement(properties, "property", name=key.lower().replace(" ", "_"), value=one_line(value))
    for gate in gates:
        case = SubElement(suite, "testcase", classname=name, name=one_line(gate.name))
        if tag := _ELEMENTS.get(gate.outcome):
            detail = SubElement(case, tag, message=one_line(gate.message))
            detail.text = one_line(phrases.gate_text(gate, MAX_RUNS), 20_000)
            if tag != "skipped":
                detail.set("type", ",".join(gate.codes))
    if card.diagnostics:
        SubElement(suite, "system-out").text = "\n".join(one_line(note.message) for note in card.diagnostics)
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'
