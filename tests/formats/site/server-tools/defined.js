module.exports = {
  name: "JsRepeat",
  description: "Repeats a word.",
  parameters: {
    word: { type: "string", description: "What to repeat." },
    times: { type: "number", description: "How often.", default: 2 },
  },
  async execute({ word, times }) {
    if (times < 1) return { success: false, message: "Once at least." };
    return { success: true, data: word.repeat(times), message: "Repeated." };
  },
};
