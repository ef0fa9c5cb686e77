module.exports = {
  name: "show_approver",
  description: "Returns the user who approved the call.",
  parameters: {},
  execute: (_, context) => context.approvedBy,
};
