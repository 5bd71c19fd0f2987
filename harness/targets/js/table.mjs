// The client's actions and call options, as `model/calls.py` has them. The host hands them over.

export const TABLE = JSON.parse(process.argv[2]);

const isSet = (value) => value != null && value !== false && !(Array.isArray(value) && !value.length);

/** What the engine is given for a call: its config, and attributes of the graph. */
export function argumentsOf({ options, store }, call, made) {
  const places = { config: {}, configurable: {}, attribute: {} };
  const present = { store, stream: options.stream.length };
  for (const [record, entries] of [[options, TABLE.options], [call, TABLE.call]]) {
    for (const [name, option] of Object.entries(entries)) {
      if (!option.place || !isSet(record[name])) continue;
      if (option.only_with && !present[option.only_with]) continue;
      const place = options[option.misplaced_by] ? "configurable" : option.place;
      const value = option.made ? made[option.made]() : (option.value ?? record[name]);
      places[place === "keyword" ? "config" : place][option.js] = structuredClone(value);
    }
  }
  return places;
}
