// Once a finding is settled, the keyboard's focus goes to the finding that has taken its place.

const [section, position] = location.hash.slice(1).split("-");
const findings = [...document.querySelectorAll("[data-place]")];
const alike = findings.filter(({ dataset }) => dataset.place.startsWith(`${section}-`));
const next = alike[Math.min(position, alike.length) - 1] ?? findings[0];

if (position && next) (next.querySelector("button") ?? next.querySelector("a")).focus();
