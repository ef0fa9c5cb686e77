export default { name: "stall", execute: () => new Promise(() => {}) };
