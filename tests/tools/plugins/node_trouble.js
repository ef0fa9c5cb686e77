const troubles = {
  hog() {
    const hoard = [];
    while (hoard.length < 100) hoard.push(Buffer.alloc(10 << 20, 1));
  },
  heap() {
    const hoard = [];
    while (hoard.length < 100) hoard.push(new Array(1 << 20).fill(0.5));
  },
  segfault: () => process.kill(process.pid, "SIGSEGV"),
  flood() {
    for (let line = 0; line < 20_000; line++) console.log("node floods", "x".repeat(100));
  },
};

module.exports = [
  {
    name: "node_trouble",
    parameters: { how: { type: "string", default: "" } },
    execute({ how }) {
      troubles[how]?.();
      return process.pid;
    },
  },
  {
    name: "node_spin",
    parameters: {},
    execute() {
      for (;;);
    },
  },
];
