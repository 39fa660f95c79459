// Find a language by any of its names, or by any form of its code.

// What people also call them. The browser knows the rest.
const OTHER_NAMES = {
  bn: "Bangla",
  en: "American, British",
  es: "Castilian, Latin American, Mexican",
  fa: "Farsi, Dari",
  ff: "Fula, Fulani",
  fr: "Canadian",
  ilo: "Ilocano",
  km: "Cambodian",
  lg: "Luganda",
  my: "Myanmar",
  nl: "Flemish",
  no: "Bokmål, Nynorsk",
  ns: "Sepedi",
  or: "Oriya",
  pa: "Panjabi",
  pt: "Brazilian, European",
  ro: "Moldovan",
  si: "Sinhalese",
  sl: "Slovene",
  tl: "Filipino",
  zh: "Mandarin, Simplified, Putonghua, 简体中文",
  "zh-Hant": "Mandarin, Taiwan, Hong Kong, 繁體中文",
};
// Where a model's code is not the standard one.
const MODEL_CODES = { fil: "tl", nb: "no", nn: "no", nso: "ns" };

const folded = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase().trim();
const wordsOf = (text) => text.split(/[^\p{L}\p{N}]+/u).filter(Boolean);

/** The best first. */
export function searchLanguages(choices, typed) {
  const query = folded(typed);
  const code = codeOf(query);
  const rank = (choice) => {
    const own = [choice.name, choice.ownName ?? "", choice.localName ?? ""].map(folded);
    const names = [...own, ...(OTHER_NAMES[choice.code]?.split(", ") ?? []).map(folded)];
    const words = names.flatMap(wordsOf);
    const tests = [
      folded(choice.code) === query || own.includes(query),
      own.some((name) => name.startsWith(query)),
      choice.code === code,
      wordsOf(query).length > 0 && wordsOf(query).every((part) => words.some((word) => word.startsWith(part))),
      [...names, folded(choice.code)].some((name) => name.includes(query)),
    ];
    return tests.indexOf(true);
  };
  const ranks = new Map(choices.map((choice) => [choice, rank(choice)]));
  return choices.filter((choice) => ranks.get(choice) >= 0).sort((a, b) => ranks.get(a) - ranks.get(b));
}

/** Our code for `pt-BR`, `kor`, `zh_TW` and the like, or for as much of one as has been typed. */
export function codeOf(query) {
  const tag = query.split(".")[0].replaceAll("_", "-");
  for (const attempt of [tag, tag.split("-")[0]]) {
    try {
      const locale = new Intl.Locale(attempt);
      if (locale.language === "zh" && locale.maximize().script === "Hant") return "zh-Hant";
      return MODEL_CODES[locale.language] ?? locale.language;
    } catch {
      // not a tag
    }
  }
  return null;
}
