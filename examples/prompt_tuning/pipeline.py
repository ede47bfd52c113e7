async def answer(config, case, run):
    prompt = config["reader"]["prompt"].replace("{note}", case["note"])
    reply = await run.ask(prompt, max_tokens=8, temperature=0)
    exact = reply.strip().strip(".\"'").casefold() == case["town"].casefold()
    return {"exact": exact, "feedback": f"It replied {reply!r}, and the town is {case['town']}."}
