"""The topic classifier of `real`, which both tools tune. Run in GEPA's environment, this makes GEPA's run."""

import json
import sys

from openai import OpenAI

LIMITS = {"max_tokens": 7, "temperature": 0}


def chat(url: str, text: str, **limits) -> str:
    with OpenAI(base_url=url, api_key="none", timeout=None) as client:
        done = client.chat.completions.create(model="chat", messages=[{"role": "user", "content": text}], **limits)
    return done.choices[0].message.content


def request(prompt: str, case: dict) -> str:
    return f"{prompt}\n\nQuestion: {case['question']}\nLabel:"


def graded(reply: str, case: dict) -> dict:
    right = reply.strip(" \n\"'*").casefold().startswith(case["label"].casefold())
    remark = "That is right." if right else f"That is wrong. The reply must begin with {case['label']!r}."
    return {"score": float(right), "feedback": f"A small model replied {reply!r}. {remark}"}


def tune_with_gepa(start, cases, budget, setting, answerer, rewriter):
    import gepa

    from benchmarks.prompts.with_gepa import Adapter, Silence

    def answer(prompts, case):
        reply = chat(answerer, request(prompts["classifier"], case), **LIMITS)
        return graded(reply, case) | {"calls": {"classifier": {"input": request("", case).strip(), "output": reply}}}

    validation = setting.pop("validation")
    result = gepa.optimize(
        {"classifier": start},
        trainset=cases[validation:],
        valset=cases[:validation],
        adapter=Adapter(answer),
        reflection_lm=lambda text: chat(rewriter, text),
        max_metric_calls=budget,
        logger=Silence(),
        **setting,
    )
    return {"prompt": result.best_candidate["classifier"], "metric_calls": result.total_metric_calls}


if __name__ == "__main__":
    print(json.dumps(tune_with_gepa(**json.load(sys.stdin))))
