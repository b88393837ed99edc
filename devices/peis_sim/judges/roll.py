"""Judges `peis demo roll`."""

import peis
from peis_sim.judges.harness import PATIENCE, Facts, Trial, judge


@judge("an arm learns on a table which things roll, and a rover must then roll a new thing against a door's bar")
async def roll(trial: Trial) -> Facts:
    await trial.me.call("learner/forget", timeout=PATIENCE)
    await trial.complete("learn")
    lessons = await trial.latest("learner/tries")
    trial.say(f"it has learned from {lessons} pushes. The arm on the table now rests.")
    on_the_table = await trial.me.call("table/truth")

    turned_down = [0]  # how many things its map rules out, at each moment

    def note(t: peis.Tuple) -> None:
        things = t.value["things"] if t.is_state else []
        turned_down.append(sum(each["acts"].get("Rolling", {}).get("state") == "lacks" for each in things))

    async with trial.watching("affordances/map", note):
        report = await trial.run("cross")
    truth = await trial.truth_at_rest()
    pushes = [each for each in truth["events"] if each["what"] == "push"]
    needless = [each["thing"] for each in pushes if each["behaviour"] != "rolls"]
    passed_over = max(turned_down)
    familiar = {each["thing"] for each in pushes} & {each["thing"] for each in on_the_table}
    since = (await trial.me.call("table/truth"))[len(on_the_table) + 1 :]  # one push may have been under way

    trial.check_done(report)
    trial.check(truth["rooms"]["rover"] == "store", "it is not in the store")
    trial.check(not needless, f"it pushed what does not roll: {', '.join(needless)}")
    trial.check(passed_over, "it never had a thing to turn down")
    trial.check(not familiar, f"it had learned on the very things that it was tested with: {sorted(familiar)}")
    trial.check(not since, f"the arm on the table pushed {len(since)} things during the mission")
    trial.check(not truth["touched"]["rover"], f"it bumped into {truth['touched']['rover']}")
    return {"lessons": lessons, "passed_over": passed_over, "pushed": [each["thing"] for each in pushes]}
