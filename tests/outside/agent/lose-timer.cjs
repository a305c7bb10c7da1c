// Loaded before OpenClaw. While the file `timer-is-lost` exists, its scheduler's timer does not fire.
const { existsSync } = require("node:fs");

const flag = `${process.env.HOME}/timer-is-lost`;

globalThis.setTimeout = new Proxy(setTimeout, {
  apply(original, self, [callback, ...rest]) {
    const isTheSchedulers = String(callback).includes("cron: timer tick failed");
    const once = () => (existsSync(flag) ? original(once, 500).unref() : callback());
    return Reflect.apply(original, self, [isTheSchedulers ? once : callback, ...rest]);
  },
});
