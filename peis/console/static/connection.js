// Whether what the page shows is current, and what the console's clock reads.
//
// A socket can seem open long after the network has gone, and can deliver old messages when that returns. So the page
// goes by the time that each of the server's beats carries, and not by the socket.
import { reactive } from "vue";

const SILENCE = 2.5; // seconds after which the page counts as disconnected
const DRIFT = 0.001; // by which our clock may run fast

export const connection = reactive({ isLive: false, wasLive: false });

let run = "";
let beat = -Infinity;
let reckoning = { server: -Infinity, own: 0 };

// It errs early, by the time that the quickest beat took and by any sleep, so a command never passes for newer than it is.
function serverTime() {
  return reckoning.server + ((performance.now() - reckoning.own) / 1000) * (1 - DRIFT);
}

export function hear(itsRun, time) {
  [run, beat] = [itsRun, time];
  reckoning = { server: Math.max(time, serverTime()), own: performance.now() };
  review();
}

export function review() {
  connection.isLive = Boolean(window.socket?.connected) && serverTime() - beat < SILENCE;
  connection.wasLive ||= connection.isLive;
  document.body.classList.toggle("disconnected", connection.wasLive && !connection.isLive);
  return connection.isLive;
}

export const stamp = () => ({ run, at: serverTime() });

setInterval(review, 200);
document.addEventListener("visibilitychange", review);
