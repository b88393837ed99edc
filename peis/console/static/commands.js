// Sends each command once, asks what became of it, and keeps that for as long as the tab lives, across reloads too.
import { reactive, watch } from "vue";
import { review, stamp } from "/static/connection.js";

const DOUBLE = 600; // milliseconds within which a second press is taken for part of the first
const NEAR = 40; // pixels
const UNANSWERED = 3000; // after which the outcome is shown as unknown, while we go on asking
const GIVE_UP = 3600_000;
const SHOWN = 15_000; // for which a plain confirmation stays
const KEPT = 50;

const WORDS = {
  pending: "Pending…",
  confirmed: "Confirmed",
  refused: "Refused",
  failed: "Failed",
  unknown: "Outcome unknown",
  unsent: "Not sent",
};

export const outcomes = reactive(new Map(JSON.parse(sessionStorage.getItem("peis-outcomes") ?? "[]"))); // by a control's key
export const onScreen = reactive(new Map()); // how many controls have each key
export const inBrief = reactive(new Map()); // the same, of those that have only one line for an outcome
export const question = reactive({ choice: null, answer: null });

const commands = new Map(); // by id. They may hold a code, and so are never stored.
const clock = reactive({ now: Date.now() });
setInterval(() => (clock.now = Date.now()), 1000);
watch(outcomes, () => sessionStorage.setItem("peis-outcomes", JSON.stringify([...outcomes].slice(-KEPT))), { flush: "sync" });

export const isRecent = (outcome) => outcome.state !== "confirmed" || clock.now < outcome.time + SHOWN;

export function spell(outcome) {
  if (outcome.state === "pending") return WORDS.pending;
  const head = `${WORDS[outcome.state]} at ${new Date(outcome.time).toLocaleTimeString()}`;
  return outcome.words ? `${head}: ${outcome.words}` : `${head}.`;
}

// By the second click, another button may lie under the pointer: Start where Stop was, or the next request's Accept.
let last = null;
export function isRepeat(event, key) {
  const before = last;
  last = { key, time: event.timeStamp, x: event.clientX, y: event.clientY, isPointed: event.detail > 0 };
  if (!before || last.time - before.time > DOUBLE) return false;
  const isNear = Math.hypot(last.x - before.x, last.y - before.y) < NEAR;
  return key === before.key || (last.isPointed && before.isPointed ? isNear : !last.isPointed && !before.isPointed);
}
document.addEventListener("input", () => (last = null), true);
document.addEventListener(
  "keydown",
  (event) => {
    if (event.key === "Tab") last = null;
    if (event.key === "Enter" && event.repeat) event.preventDefault();
  },
  true,
);

// Return the outcome once it is settled, or null if nothing was sent.
export async function send(key, choice, entries = []) {
  const earlier = outcomes.get(key);
  const command = { ...choice.command, entries };
  const isUnderWay = earlier?.state === "pending" && JSON.stringify(commands.get(earlier.id)?.command) === JSON.stringify(command);
  if (isUnderWay || question.choice || !review()) return null;
  if (choice.asks && !(await new Promise((answer) => Object.assign(question, { choice, answer })))) return null;

  const id = [...crypto.getRandomValues(new Uint32Array(4))].join("-");
  const outcome = reactive({ id, verb: command.verb, title: choice.title, press: stamp(), began: Date.now(), time: Date.now() });
  outcomes.delete(key);
  outcomes.set(key, Object.assign(outcome, { state: "pending", words: "", isSettled: false }));
  if (!review()) return Object.assign(outcome, { state: "unsent", words: "the page is disconnected", isSettled: true });
  commands.set(id, { choice, entries, command });
  await follow(outcome, command);
  if (!outcome.may_force) commands.delete(id);
  return outcome;
}

export const mayForce = (outcome) => outcome.may_force && commands.has(outcome.id);

export function force(key) {
  const { choice, entries } = commands.get(outcomes.get(key).id);
  const caveat = "A task is using it, and this overrules that task.";
  return send(key, { ...choice, asks: true, caveat, command: { ...choice.command, force: true } }, entries);
}

// Only the first request holds the command, and the console refuses one that is late. So none can run late or twice.
async function follow(outcome, command) {
  let heard = Date.now();
  while (!outcome.isSettled && Date.now() < outcome.began + GIVE_UP) {
    const request = { method: "PUT", body: JSON.stringify({ ...outcome.press, command }) };
    command = undefined;
    const answer = await fetch(`/commands/${outcome.id}`, { ...request, signal: AbortSignal.timeout(UNANSWERED) })
      .then((response) => (response.ok ? response.json() : null))
      .catch(() => null);
    if (answer) {
      heard = Date.now();
      Object.assign(outcome, answer, { time: heard, isSettled: answer.state !== "pending" });
    } else if (Date.now() >= heard + UNANSWERED && outcome.state === "pending") {
      Object.assign(outcome, { state: "unknown", words: "the console cannot be reached", time: Date.now() });
    }
    if (!outcome.isSettled) await new Promise((resolve) => setTimeout(resolve, answer ? 100 : 500));
  }
  if (outcome.state === "pending") Object.assign(outcome, { state: "unknown", words: "no answer came" });
}

for (const outcome of outcomes.values()) follow(outcome);
