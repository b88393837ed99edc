// Opens an MCAP file with @mcap/core's indexed reader and with Foxglove Studio, and prints what each saw, as JSON.
// Studio's own web worker does the reading, unchanged. This only stands in for the browser around it.
const fs = require("node:fs");
const path = require("node:path");
const vm = require("node:vm");
const { McapIndexedReader } = require("@mcap/core");
const { loadDecompressHandlers } = require("@mcap/support");
const comlink = require("comlink");

const ASSETS = path.join(path.dirname(require.resolve("@foxglove/studio-base/package.json")), "assets");
const WORKER = "4268.2b4fb05837175c0b9e91.js";

async function indexed(bytes) {
  const readable = {
    size: async () => BigInt(bytes.length),
    read: async (offset, size) => bytes.subarray(Number(offset), Number(offset + size)),
  };
  const reader = await McapIndexedReader.Initialize({ readable, decompressHandlers: await loadDecompressHandlers() });
  const topics = [];
  for await (const message of reader.readMessages({ validateCrcs: true })) {
    topics.push(reader.channelsById.get(message.channelId).topic);
  }
  return topics;
}

function startWorker() {
  const { port1, port2 } = new MessageChannel();
  const asset = (url) => fs.readFileSync(path.join(ASSETS, path.basename(url)));
  Object.assign(globalThis, {
    self: globalThis,
    console: new console.Console(process.stderr),
    location: new URL(`assets://studio/${WORKER}`),
    importScripts: (url) => vm.compileFunction(asset(url).toString(), ["process"])(undefined),
    fetch: async (url) => new Response(asset(String(url)), { headers: { "content-type": "application/wasm" } }),
    addEventListener: port1.addEventListener.bind(port1),
    postMessage: port1.postMessage.bind(port1),
  });
  importScripts(WORKER);
  return new Promise((resolve) => setImmediate(() => resolve({ open: comlink.wrap(port2) })));
}

async function studio(bytes) {
  const source = await (await startWorker()).open({ file: new Blob([bytes]) });
  const { topics, problems, datatypes } = await source.initialize();
  const iterator = await source.messageIterator({ topics: topics.map((each) => each.name) });
  const messages = [];
  for (let next; !(next = await iterator.next()).done; ) {
    next.value.problem ? problems.push(next.value.problem) : messages.push(next.value.msgEvent);
  }
  return { topics, messages, problems: problems.map((each) => each.message), datatypes: Object.fromEntries(datatypes) };
}

async function main() {
  const bytes = new Uint8Array(fs.readFileSync(process.argv[2]));
  const seen = { indexed: await indexed(bytes).catch(String), studio: await studio(bytes) };
  const plain = (_, value) => (ArrayBuffer.isView(value) ? [...value] : typeof value === "bigint" ? Number(value) : value);
  process.stdout.write(JSON.stringify(seen, plain), () => process.exit());
}

main();
