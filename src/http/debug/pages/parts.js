// Small parts of the page. Whatever the program says goes in as text nodes, never as markup.
'use strict';

const byId = id => document.getElementById(id);
const sum = (list, value = each => each) => list.reduce((total, each) => total + value(each), 0);
const percent = share => `${Math.round(100 * share)}%`;
const number = value =>
  value === null ? '' : value.toLocaleString('en', {maximumFractionDigits: Math.abs(value) < 100 ? 2 : 0});
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? '' : 's'}`;

function duration(seconds) {
  const [size, unit] = [[3600, 'h'], [60, 'min'], [1, 's'], [1e-3, 'ms']].find(([each]) => seconds >= each) ?? [1e-6, 'µs'];
  return `${Number((seconds / size).toPrecision(3))} ${unit}`;
}

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat());
  return node;
}

const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
const show = (id, ...children) => byId(id).replaceChildren(...children.flat());
const quiet = text => html('span', {class: 'quiet'}, text);

// Each entry is [tone, text].
const legend = entries => html('div', {class: 'legend'}, entries.map(([tone, text]) => html('span', {class: tone}, text)));

// The first `names` columns hold text, and the others numbers. A head may be [text, explanation].
function table(heads, rows, names = 1) {
  const kind = column => column < names ? 'name' : 'number';
  const head = (each, column) => {
    const [text, title = ''] = [each].flat();
    return html('th', {class: kind(column), title}, text);
  };
  const cell = (each, column) =>
    html('td', {class: kind(column), title: column < names ? each : ''}, typeof each === 'number' ? number(each) : each);
  return html('table', {}, html('tr', {}, heads.map(head)), rows.map(row => html('tr', {}, row.map(cell))));
}

// Without template arguments and parameters.
function shortName(name) {
  let text = name.replaceAll('(anonymous namespace)::', '');
  for (let before = ''; before !== text;) {
    before = text;
    text = text.replace(/<[^<>]*>|\([^()]*\)/g, '');
  }
  return text.replace(/ const\b|::operator(?=::|$| )/g, '').replace(/^.* (?=\S+$)/, '') || name;
}

const source = frame => frame.file ? `${frame.file}:${frame.line}` : '';
const frameLine = (frame, prefix = '') =>
  html('div', {title: frame.function}, prefix + shortName(frame.function), quiet(source(frame)));
