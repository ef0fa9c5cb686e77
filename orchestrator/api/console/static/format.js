// Numbers and times as text. Null is unknown, which is never shown as zero.

export const UNKNOWN = "unknown";

const orUnknown = (format) => (value) =>
  value === null || value === undefined ? UNKNOWN : format(value);
const numbers = (options) => new Intl.NumberFormat("en-US", options).format;
const times = (options) => {
  const { format } = new Intl.DateTimeFormat("en-US", { hourCycle: "h23", ...options });
  return (time) => format(new Date(time));
};

const threeDigits = numbers({ maximumSignificantDigits: 3 });
const cents = numbers({ style: "currency", currency: "USD" });
const fractions = numbers({ style: "currency", currency: "USD", maximumSignificantDigits: 3 });

export const count = orUnknown(numbers());
export const compact = orUnknown(numbers({ notation: "compact", maximumSignificantDigits: 3 }));
export const percent = numbers({ style: "percent", maximumFractionDigits: 1 });
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const words = (name) => name.replaceAll("_", " ");

export const money = orUnknown((amount) => {
  const isFine = Number(amount) < 0.1 && fractions(amount).length > cents(amount).length;
  return (isFine ? fractions : cents)(amount);
});

export const duration = orUnknown((seconds) => {
  if (seconds < 0.9995)
    return `${seconds < 0.01 ? +(seconds * 1000).toFixed(1) : Math.round(seconds * 1000)} ms`;
  if (seconds < 120) return `${threeDigits(seconds)} s`;
  if (seconds < 2 * 3600) return `${Math.round(seconds / 60)} min`;
  if (seconds < 2 * 86400) return `${Math.round(seconds / 3600)} h`;
  return `${Math.round(seconds / 86400)} days`;
});

export function size(bytes) {
  if (bytes < 1000) return plural(bytes, "byte");
  return bytes < 1e6 ? `${threeDigits(bytes / 1e3)} kB` : `${threeDigits(bytes / 1e6)} MB`;
}

const DATE = { month: "short", day: "numeric" };
const CLOCK = { hour: "2-digit", minute: "2-digit" };

export const moment = times({ ...DATE, ...CLOCK, second: "2-digit" });
export const fullMoment = times({ dateStyle: "medium", timeStyle: "long" });
export const hour = times({ weekday: "short", ...CLOCK, timeZone: "UTC" });
export const day = times({ ...DATE, timeZone: "UTC" });

export const secondsBetween = (start, end) => Math.max(0, new Date(end) - new Date(start)) / 1000;

/** The lowest power of ten, times one of these factors, that is no less than the number. */
export function roundUp(number, factors) {
  const unit = 10 ** Math.floor(Math.log10(number));
  return unit * factors.find((factor) => factor * unit >= number);
}
