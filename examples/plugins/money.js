// {name, parameters, execute}: a parameter without a default is required.
module.exports = {
  name: "FormatMoney",
  description: "Writes an amount of money as a locale does.",
  parameters: {
    amount: { type: "number", description: "The amount." },
    currency: { type: "string", description: "An ISO 4217 code, such as EUR." },
    locale: { type: "string", description: "A BCP 47 tag.", default: "en-US" },
  },
  execute({ amount, currency, locale }) {
    return { success: true, data: amount.toLocaleString(locale, { style: "currency", currency }) };
  },
};
