/** What the search box finds: donors by a part of their name, or each name of a pasted list. */
export function searchDonors(donors: string[], search: string) {
  const text = search.trim().toLowerCase();
  const known = new Set(donors.map((donor) => donor.toLowerCase()));
  const isKnown = (name: string) => known.has(name.toLowerCase());
  // A space parts two names, unless it is inside a donor's.
  const names = search
    .split(/[,;\t]/)
    .map((piece) => piece.trim().replace(/^["'](.*)["']$/, "$1"))
    .flatMap((piece) => (isKnown(piece) ? [piece] : piece.split(/\s+/)))
    .filter(Boolean);
  const listed = new Set(names.map((name) => name.toLowerCase()));
  const inPart = new Set(donors.filter((donor) => donor.toLowerCase().includes(text)));
  return {
    shown: donors.filter((donor) => inPart.has(donor) || listed.has(donor.toLowerCase())),
    unknown: inPart.size > 0 ? [] : [...new Set(names.filter((name) => !isKnown(name)))],
  };
}
