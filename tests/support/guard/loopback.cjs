// The same guard as sitecustomize.py, for each Node process that the tests start.

const { appendFileSync } = require("node:fs");
const { Socket } = require("node:net");

exports.check = (host) => {
  if (/^(localhost|(::ffff:)?127(\.\d+){3}|::1)$/.test(host)) return;
  appendFileSync(process.env.LOOPBACK_GUARD_LOG, `${host}\n`);
  throw new Error(`Tests may talk only to loopback, not to ${host}.`);
};

const { connect } = Socket.prototype;
Socket.prototype.connect = function (...given) {
  // Options, or a port and a host. `net.connect` passes them on as one list.
  const [first, second] = given.flat();
  const host = typeof second === "string" ? second : !first?.path && first?.host;
  exports.check(host || "localhost");
  return connect.apply(this, given);
};
