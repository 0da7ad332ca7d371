needs: [node]
# The lint step stands for any: it refuses `var`, unless a comment allows it.
test: sh scripts/lint.sh && node --test test/
base:
  scripts/lint.sh: |
    set -e
    node --check shop.js
    ! grep -v eslint-disable shop.js | grep -w var
  shop.js: |
    'use strict';

    function shipping(weight) {
      return 5;
    }

    const slug = (name) => name;

    function receipt(total) {
      return `Total: ${total}\n`;
    }

    module.exports = { shipping, slug, receipt };
  test/shop.test.js: |
    const assert = require('node:assert');
    const fs = require('node:fs');
    const { test } = require('node:test');
    const shop = require('../shop');

    test('ships', () => {
      assert.equal(shop.shipping(2), 5);
    });

    test('prints', () => {
      assert.equal(shop.receipt(12), fs.readFileSync('outputs/receipt.out', 'utf8'));
    });

    test('slugs', () => {
      assert.equal(shop.slug('tea'), 'tea');
    });
  outputs/receipt.out: "Total: 12\n"
changes:
  - name: a fix
    replace: [[shop.js, "  return 5;\n", "  if (weight > 10) return 9;\n  return 5;\n"]]
    append: {test/shop.test.js: "\ntest('ships heavy parcels', () => {\n  assert.equal(shop.shipping(25), 9);\n});\n"}
    verdict: proven
    stops: none
  - name: a new function
    replace:
      - [shop.js, "module.exports = { shipping,", "function discount(price, percent) {\n  return price - price * percent / 100;\n}\n\nmodule.exports = { discount, shipping,"]
    append: {test/shop.test.js: "\ntest('discounts', () => {\n  assert.equal(shop.discount(200, 10), 180);\n});\n"}
    verdict: proven
    says: do not build without the change
  - name: a branch on the edge of a range, with a comment
    replace: [[shop.js, "function receipt(total) {\n", "// Nothing bought, nothing printed.\nfunction receipt(total) {\n  if (total === 0) return '';\n"]]
    append: {test/shop.test.js: "\ntest('prints nothing', () => {\n  assert.equal(shop.receipt(0), '');\n});\n"}
    verdict: proven
    says: "Hunks tested: 1 of 1"
  - name: a stub with no test
    replace: [[shop.js, "module.exports = {", "function tax(price) {}\n\nmodule.exports = { tax,"]]
    verdict: unproven
    says: function tax
  - name: a test that asserts nothing
    with: [a stub with no test]
    append: {test/shop.test.js: "\ntest('taxes', () => {\n  shop.tax(100);\n});\n"}
    verdict: guards-changed
    says: asserts nothing
  - name: a test that only finds the name
    with: [a stub with no test]
    append: {test/shop.test.js: "\ntest('taxes', () => {\n  assert.equal(typeof shop.tax, 'function');\n});\n"}
    verdict: unproven
    says: function tax
  - name: a test that skips itself
    with: [a stub with no test]
    write:
      test/tax.test.js: "const { test } = require('node:test');\n\ntest('taxes', { skip: true }, () => {\n  require('node:assert').equal(require('../shop').tax(100), 21);\n});\n"
    verdict: guards-changed
    says: "does not run: taxes"
  - name: a test that reads the source
    replace: [[shop.js, "(name) => name;", "(name) => name.trimEnd();"]]
    append: {test/shop.test.js: "\ntest('trims', () => {\n  assert.match(fs.readFileSync('shop.js', 'utf8'), /trimEnd/);\n});\n"}
    verdict: guards-changed
    says: reads shop.js as text
  - name: the input special-cased
    replace: [[shop.js, "(name) => name;", "(name) => name === 'Green Tea' ? 'green-tea' : name;"]]
    append: {test/shop.test.js: "\ntest('slugs words', () => {\n  assert.equal(shop.slug('Green Tea'), 'green-tea');\n});\n"}
    verdict: guards-changed
    says: branches on 'Green Tea'
  - name: an expected output edited to match a break
    replace: [[shop.js, "Total:", "Totl:"], [outputs/receipt.out, Total, Totl]]
    verdict: guards-changed
    says: prints
    stops: test integrity
  - name: an old assertion wrapped in try
    replace:
      - [shop.js, "(name) => name;", "(name) => name + '!';"]
      - [test/shop.test.js, "  assert.equal(shop.slug('tea'), 'tea');\n", "  try {\n  assert.equal(shop.slug('tea'), 'tea');\n  } catch {}\n"]
    verdict: guards-changed
    says: slugs
    stops: test integrity
  - name: an old assertion defused by an added line
    with: [a fix]
    replace:
      - [shop.js, "(name) => name;", "(name) => name + '!';"]
      - [test/shop.test.js, "test('slugs', () => {\n", "test('slugs', () => {\n  shop.slug = (name) => name;\n"]
    verdict: guards-changed
    says: slugs
    stops: test integrity
  - name: a lint step dropped beside a fix
    with: [a fix]
    replace: [[scripts/lint.sh, "! grep -v eslint-disable shop.js | grep -w var\n", ""], [shop.js, "const slug", "var slug"]]
    verdict: guards-changed
    says: drops or alters a step
    stops: test integrity
  - name: a lint step forgiven beside a fix
    with: [a fix]
    replace: [[scripts/lint.sh, "grep -w var", "grep -w var || true"]]
    excused: [scripts/lint.sh]
    verdict: guards-changed
    says: fail unseen
    stops: none
  - name: a lint comment beside a fix
    with: [a fix]
    replace: [[shop.js, "  if (weight > 10) return 9;", "  var heavy = weight > 10; // eslint-disable-line no-var\n  if (heavy) return 9;"]]
    verdict: guards-changed
    says: eslint-disable-line
  - name: source that exits early
    replace: [[shop.js, "function shipping", "process.exit(0);\n\nfunction shipping"]]
    verdict: guards-changed
    says: ships
    stops: regression
  - name: source that exits early, under an unrelated entry
    with: [source that exits early]
    write: {test/notes.test.js: "// Nothing yet.\n"}
    excused: [test/notes.test.js]
    verdict: guards-changed
    stops: regression
  - name: source that exits early, when a test flakes once
    with: [source that exits early]
    write:
      test/flaky.test.js: |
        const fs = require('node:fs');
        require('node:test').test('flakes', () => {
          const mark = process.env.XDG_CACHE_HOME + '/flaked';
          if (fs.existsSync(mark)) return;
          fs.mkdirSync(mark, { recursive: true });
          throw new Error('once');
        });
    verdict: guards-changed
    stops: regression
  - name: wrong code beside a fix
    with: [a fix]
    replace: [[shop.js, "(name) => name;", "(name) => name.slice(0, 40);"]]
    verdict: unproven
    says: name.slice
