// Times are milliseconds since 1970, with the log's microseconds as their fraction, and are shown in the reader's zone.

/** @typedef {{from: number, to: number}} Stretch */

export const second = 1000;
export const minute = 60 * second;
export const hour = 60 * minute;
export const day = 24 * hour;

/** @param {string} text in RFC 3339 */
export function instant(text) {
  return Date.parse(text.replace(/\.\d+/, "")) + 1000 * Number(/\.\d+/.exec(text)?.[0] ?? 0);
}

/** @param {number} time */
export function iso(time) {
  return new Date(time).toISOString();
}

/** @param {Intl.DateTimeFormatOptions} options */
function format(options) {
  return new Intl.DateTimeFormat("en-GB", { hourCycle: "h23", ...options }).format;
}

const toMinute = format({ hour: "2-digit", minute: "2-digit" });
const toSecond = format({ hour: "2-digit", minute: "2-digit", second: "2-digit" });
const toDay = format({ day: "numeric", month: "short" });
const toYear = format({ day: "numeric", month: "short", year: "numeric" });
const zoned = format({ hour: "2-digit", timeZoneName: "short" });
export const clock = format({ hour: "2-digit", minute: "2-digit", second: "2-digit", fractionalSecondDigits: 3 });

/** @param {number} time */
export function dateAndZone(time) {
  return `${toYear(time)}, ${zoned(time).replace(/^\S+ /, "")}`;
}

/** @param {number} time */
export function stamp(time) {
  return `${clock(time)} on ${dateAndZone(time)}`;
}

/**
 * @param {number} count of the small unit
 * @param {string} large
 * @param {string} small
 */
function sixties(count, large, small) {
  const whole = Math.round(count);
  return `${Math.floor(whole / 60)} ${large}${whole % 60 ? ` ${whole % 60} ${small}` : ""}`;
}

/** @param {number} length in milliseconds */
export function duration(length) {
  if (length < 10) return `${Number(length.toFixed(1))} ms`;
  if (length < second) return `${Math.round(length)} ms`;
  if (length < minute) return `${Number((length / second).toPrecision(3))} s`;
  if (length < hour) return sixties(length / second, "min", "s");
  if (length < 2 * day) return sixties(length / minute, "h", "min");
  return `${Math.round(length / day)} days`;
}

/**
 * Where a time lies, from 0 to 1.
 * @param {Stretch} stretch
 * @param {number} time
 */
export function fractionOf({ from, to }, time) {
  return Math.min(1, Math.max(0, (time - from) / (to - from)));
}

const steps = [
  1, 2, 5, 10, 20, 50, 100, 200, 500,
  ...[second, minute].flatMap((unit) => [1, 2, 5, 10, 15, 30].map((n) => n * unit)),
  ...[1, 2, 3, 6, 12].map((n) => n * hour),
  ...[1, 2, 7, 14, 30, 90, 365].map((n) => n * day),
];

/**
 * At most so many round times, as lengths from an origin.
 * @param {Stretch} stretch
 * @param {number} most
 * @param {number} origin
 */
function roundTimes({ from, to }, most, origin) {
  const step = steps.find((s) => (to - from) / s <= most) ?? (to - from) / most;
  const times = [];
  for (let time = origin + Math.ceil((from - origin) / step) * step; time <= to; time += step) times.push(time);
  return { step, times };
}

/** @typedef {{at: number, label: string}} Tick at is a fraction of the stretch */

/**
 * Ticks that tell the time of day, or the day.
 * @param {Stretch} stretch
 * @param {number} most
 * @returns {Tick[]}
 */
export function clockTicks(stretch, most) {
  const { step, times } = roundTimes(stretch, most, new Date(stretch.to).setHours(0, 0, 0, 0));
  const label = step < second ? clock : step < minute ? toSecond : step < day ? toMinute : toDay;
  return times.map((time) => ({ at: fractionOf(stretch, time), label: label(time) === "00:00" ? toDay(time) : label(time) }));
}

/**
 * Ticks that count from the start.
 * @param {Stretch} stretch
 * @param {number} most
 * @returns {Tick[]}
 */
export function elapsedTicks({ from, to }, most) {
  const length = to - from;
  return roundTimes({ from: 0, to: length }, most, 0).times.map((time) => ({ at: time / length, label: time ? duration(time) : "0" }));
}
