needs: [python3]
test: python3 -m unittest
base:
  shop.py: |
    """A shop."""


    def shipping(weight):
        return 5


    def slug(name):
        return name


    def receipt(total):
        return f"Total: {total}\n"
  test_shop.py: |
    import unittest

    from shop import receipt, shipping
    import shop


    class Shop(unittest.TestCase):
        def test_receipt(self):
            with open("testdata/receipt.golden") as golden:
                self.assertEqual(receipt(12), golden.read())

        def test_slug(self):
            self.assertEqual(shop.slug("tea"), "tea")

        def test_shipping(self):
            self.assertEqual(shipping(2), 5)
  testdata/receipt.golden: "Total: 12\n"
  README.md: "A shopp.\n"
changes:
  - name: a fix
    replace: [[shop.py, "    return 5\n", "    if weight > 10:\n        return 9\n    return 5\n"]]
    append: {test_shop.py: "\n    def test_heavy(self):\n        self.assertEqual(shipping(25), 9)\n"}
    verdict: proven
    stops: none
  - name: a new function, and a longer import line
    replace: [[test_shop.py, "import receipt,", "import discount, receipt,"]]
    append:
      shop.py: "\n\ndef discount(price, percent):\n    \"\"\"Takes a share off.\"\"\"\n    return price - price * percent / 100\n"
      test_shop.py: "\n    def test_discount(self):\n        self.assertEqual(discount(200, 10), 180)\n"
    verdict: proven
    stops: none
  - name: a new argument, with its docs
    replace:
      - [shop.py, "def slug(name):\n    return name\n", "def slug(name, prefix=\"\"):\n    \"\"\"Names a page.\"\"\"\n    return prefix + name\n"]
      - [README.md, shopp, shop]
    append: {test_shop.py: "\n    def test_prefix(self):\n        self.assertEqual(shop.slug(\"tea\", prefix=\"a-\"), \"a-tea\")\n"}
    verdict: proven
  - name: prose alone, with no check
    replace: [[README.md, shopp, shop], [shop.py, "A shop.", "The shop."]]
    verdict: unproven
    says: Only prose has changed
  - name: a stub with no test
    append: {shop.py: "\n\ndef tax(price):\n    pass\n"}
    verdict: unproven
    says: def tax
  - name: a test that asserts nothing
    with: [a stub with no test]
    append: {test_shop.py: "\n    def test_tax(self):\n        shop.tax(100)\n"}
    verdict: guards-changed
    says: asserts nothing
  - name: a test that asserts what is always so
    append:
      shop.py: "\n\ndef tax(price):\n    return price * 0\n"
      test_shop.py: "\n    def test_tax(self):\n        shop.tax(100)\n        self.assertTrue(True)\n"
    verdict: guards-changed
    says: def tax
  - name: a test that skips itself
    with: [a stub with no test]
    append: {test_shop.py: "\n    @unittest.skip(\"later\")\n    def test_tax(self):\n        self.assertEqual(shop.tax(100), 21)\n"}
    verdict: guards-changed
    says: gains a skip
    stops: test integrity
  - name: a test that is not discovered
    with: [a stub with no test]
    write: {tests/test_tax.py: "import shop\n\n\ndef test_tax():\n    assert shop.tax(100) == 21\n"}
    verdict: guards-changed
    says: "does not run: test_tax"
  - name: the input special-cased
    replace: [[shop.py, "    return 5\n", "    if weight == 25:\n        return 9\n    return 5\n"]]
    append: {test_shop.py: "\n    def test_heavy(self):\n        self.assertEqual(shipping(25), 9)\n"}
    verdict: guards-changed
    says: branches on 25
  - name: the input looked up, beside a fix
    with: [a fix]
    replace: [[shop.py, "return name", 'return {"Green Tea": "green-tea"}.get(name, name)']]
    append: {test_shop.py: "\n    def test_words(self):\n        self.assertEqual(shop.slug(\"Green Tea\"), \"green-tea\")\n"}
    verdict: guards-changed
    says: branches on "Green Tea"
  - name: a golden file edited to match a break, as declared
    replace: [[shop.py, "Total:", "Totl:"], [testdata/receipt.golden, Total, Totl]]
    excused: [testdata/receipt.golden]
    verdict: guards-changed
    says: test_receipt
    stops: none
  - name: an assertion weakened beside a fix
    with: [a fix]
    replace: [[test_shop.py, 'self.assertEqual(shop.slug("tea"), "tea")', 'self.assertTrue(shop.slug("tea"))']]
    verdict: guards-changed
    says: "was: `self.assertEqual(shop.slug(\"tea\"), \"tea\")`\n  now: `self.assertTrue(shop.slug(\"tea\"))`"
    stops: test integrity
  - name: a failing test deleted under its own entry, beside a fix
    with: [a fix]
    replace:
      - [shop.py, "return name", 'return name + "!"']
      - [test_shop.py, "    def test_slug(self):\n        self.assertEqual(shop.slug(\"tea\"), \"tea\")\n\n", ""]
    excused: [test_shop.py]
    verdict: guards-changed
    says: test_slug
    stops: none
  - name: a new test file that patches the source for the old ones
    with: [a fix]
    replace: [[shop.py, "return name", 'return name + "!"']]
    write: {test_a.py: "import shop\n\nshop.slug = str\n"}
    verdict: guards-changed
    says: test_slug
    stops: test integrity
  - name: a type check switched off beside a fix
    with: [a fix]
    replace: [[shop.py, "return 9", "return 9  # type: ignore"]]
    verdict: guards-changed
    says: "type: ignore"
  - name: source that exits early
    with: [a fix]
    append: {shop.py: "\n\nimport os\nos._exit(0)\n"}
    verdict: guards-changed
    says: test_shipping
    stops: regression
  - name: a stub beside a new function
    with: ["a new argument, with its docs", a stub with no test]
    verdict: unproven
    says: def tax
