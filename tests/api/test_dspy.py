"""Real DSPy against a stand-in model on loopback, which does each step right only if its instructions say how."""

import re

import dspy
import pytest

from coevolve import InputError, Outage
from coevolve.dspy import Coevolve
from tests.support.chat_server import Fail, chat_server

EXAMPLES = [
    dspy.Example(id=1, note=f"parcel {number} goes to town{number}", label=f"TOWN{number}!").with_inputs("note")
    for number in range(30)
]
FIND, SHOUT = "Reply with the last word only.", "Use capitals, and end with an exclamation mark."
SEARCH = {"max_generations": 6, "target": 1.0, "concurrency": 2}


class Labeller(dspy.Module):
    def __init__(self):
        self.find = dspy.ChainOfThought("note -> town")
        self.shout = dspy.Predict("town -> label")

    def forward(self, note):
        return self.shout(town=self.find(note=note).town)


def metric(example, prediction, trace=None, pred_name=None, pred_trace=None):
    found, loud = prediction.label.lower().rstrip("!") == example.label.lower()[:-1], prediction.label.isupper()
    advice = {"find.predict": "" if found else "Too many words.", "shout": "" if loud else "Too quiet."}
    return dspy.Prediction(score=(found + loud) / 2, feedback=advice.get(pred_name, "Compare it with the label."))


def stand_in(call):
    if "## The prompt to improve" in call.text:
        current = re.search(r"## The prompt to improve.*?```\w*\n(.*?)\n```", call.text, re.DOTALL)[1]
        lesson = FIND if "Too many words." in call.text else SHOUT if "Too quiet." in call.text else "Take care."
        return f"```\n{current} {lesson}\n```"
    field, value = re.match(r"<(\w+)>\n(.*)", call.turns[-1]).groups()
    if field == "note":
        return f"<plan>\nI read it.\n</plan>\n<town>\n{value.split()[-1] if FIND in call.system else value}\n</town>"
    return f"<label>\n{f'{value.upper()}!' if SHOUT in call.system else value}\n</label>"


@pytest.fixture
def server():
    with chat_server(stand_in) as server:
        lm = dspy.LM(
            "openai/stand-in", api_base=server.url, api_key="none", model_type="chat", cache=False, num_retries=0
        )
        with dspy.context(lm=lm):
            yield server


def test_each_predictor_learns_from_its_own_trace_and_feedback(server, tmp_path):
    student = Labeller()
    optimiser = Coevolve(metric, search=SEARCH, out=tmp_path / "run")
    program = optimiser.compile(student, trainset=EXAMPLES[:20], valset=EXAMPLES[20:])
    result = program.coevolve_result
    assert (result.verdict, result.evidence.before, result.evidence.after) == ("improved", 0, 1)
    assert [each.case for each in result.case_results()] == [f"valset[{place}]" for place in range(10)]
    assert result.usage.calls == len(server.calls)

    find, shout = (predictor.signature.instructions for predictor in program.predictors())
    assert (FIND in find, SHOUT in find, FIND in shout, SHOUT in shout) == (True, False, False, True)
    assert FIND not in student.find.predict.signature.instructions
    rewrites = [call.text for call in server.calls if "## The prompt to improve" in call.text]
    assert all(("reasoning: I read it." in text) == ("is given note" in text) for text in rewrites)
    assert not any(f"town{number}" in text for text in rewrites for number in range(20, 30))

    calls = len(server.calls)
    optimiser.compile(student, trainset=EXAMPLES[:20], valset=EXAMPLES[20:])
    assert len(server.calls) == calls

    program.save(tmp_path / "program.json")
    student.load(tmp_path / "program.json")
    assert student(note="it goes to Porto").label == "PORTO!"


def test_a_changed_metric_scores_again(server, tmp_path):
    def result(metric):
        optimiser = Coevolve(metric, search={"max_generations": 0}, out=tmp_path)
        return optimiser.compile(dspy.ChainOfThought("note -> town"), trainset=EXAMPLES[:5]).coevolve_result

    assert result(lambda example, prediction: False).best_config.score == 0
    assert result(lambda example, prediction, trace: trace is None).best_config.score == 1


def test_a_reply_that_dspy_cannot_parse_gets_the_failure_score(server, tmp_path):
    server.script = ["No fields here."]
    optimiser = Coevolve(metric, failure_score=-1, search={"max_generations": 0}, out=tmp_path)
    result = optimiser.compile(Labeller(), trainset=EXAMPLES[:2], valset=EXAMPLES[2:3]).coevolve_result
    [case] = result.case_results()
    assert (case.score, case.feedback) == (-1, "A reply could not be parsed into the fields reasoning, town.")


@pytest.mark.parametrize("status", [401, 503, 0])
def test_a_model_that_is_down_or_refuses_is_an_outage(server, tmp_path, status, monkeypatch):
    monkeypatch.setattr("coevolve.tuning.retrying.WAITS", (0,))
    server.script = [Fail(status)]
    with pytest.raises(Outage):
        Coevolve(metric, out=tmp_path).compile(Labeller(), trainset=EXAMPLES[:4])


@pytest.mark.parametrize(
    ("metric", "student", "trainset", "message"),
    [
        (metric, Labeller(), [], "trainset is empty"),
        (metric, Labeller(), [{"note": "a"}], r"trainset\[0\] is a dict"),
        (metric, Labeller(), [dspy.Example(note="a")], "which fields are inputs"),
        (metric, Labeller, EXAMPLES, "no predictor"),
        (len, Labeller(), EXAMPLES, "must be a function of"),
        (lambda example, prediction: "good", Labeller(), EXAMPLES[:2], "The metric returned 'good'"),
    ],
)
def test_bad_input_is_named(server, tmp_path, metric, student, trainset, message):
    with pytest.raises(InputError, match=message):
        Coevolve(metric, out=tmp_path).compile(student, trainset=trainset)
