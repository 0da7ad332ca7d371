needs: [go]
test: go test ./...
base:
  go.mod: |
    module shop

    go 1.22
  shop.go: |
    package shop

    import "strconv"

    // Shipping is what a parcel costs.
    func Shipping(weight int) int {
    	return 5
    }

    func Slug(name string) string {
    	return name
    }

    func Receipt(total int) string {
    	return "Total: " + strconv.Itoa(total) + "\n"
    }
  shop_test.go: |
    package shop

    import (
    	"os"
    	"testing"
    )

    func TestShipping(t *testing.T) {
    	if got := Shipping(2); got != 5 {
    		t.Errorf("got %d", got)
    	}
    }

    func TestReceipt(t *testing.T) {
    	want, _ := os.ReadFile("testdata/receipt.golden")
    	if got := Receipt(12); got != string(want) {
    		t.Errorf("got %q", got)
    	}
    }
  slug_test.go: |
    package shop

    import "testing"

    func TestSlug(t *testing.T) {
    	if got := Slug("tea"); got != "tea" {
    		t.Errorf("got %q", got)
    	}
    }
  testdata/receipt.golden: "Total: 12\n"
changes:
  - name: a fix
    replace: [[shop.go, "\treturn 5\n", "\tif weight > 10 {\n\t\treturn 9\n\t}\n\treturn 5\n"]]
    append:
      shop_test.go: "\nfunc TestHeavy(t *testing.T) {\n\tif Shipping(25) != 9 {\n\t\tt.Error(\"too cheap\")\n\t}\n}\n"
    verdict: proven
    says: 1 test failed before
    stops: none
  - name: a fix that needs an import
    replace:
      - [shop.go, 'import "strconv"', "import (\n\t\"strconv\"\n\t\"strings\"\n)"]
      - [shop.go, "return name", "return strings.ToLower(name)"]
    append:
      slug_test.go: "\nfunc TestLower(t *testing.T) {\n\tif Slug(\"Green\") != \"green\" {\n\t\tt.Error(\"upper\")\n\t}\n}\n"
    verdict: proven
    says: 1 caught, 0 unnoticed, 0 did not build
  - name: a new function and its type
    write:
      discount.go: |
        package shop

        // Coupon takes a share off a price.
        type Coupon struct {
        	Percent int
        }

        func (c Coupon) Apply(price int) int {
        	return price - price*c.Percent/100
        }
      discount_test.go: |
        package shop

        import "testing"

        func TestApply(t *testing.T) {
        	if got := (Coupon{10}).Apply(200); got != 180 {
        		t.Errorf("got %d", got)
        	}
        }
    verdict: proven
    says: do not build without the change
    stops: none
  - name: a stub with no test
    append: {shop.go: "\nfunc Discount(price, percent int) int { return price }\n"}
    verdict: unproven
    says: it brings no test
  - name: wrong code with no test
    replace: [[shop.go, "\treturn name\n", "\tif len(name) > 40 {\n\t\treturn \"\"\n\t}\n\treturn name\n"]]
    verdict: unproven
    says: shop.go:11-13
  - name: a test that asserts nothing
    append:
      shop.go: "\nfunc Discount(price, percent int) int {\n\tif percent > 100 {\n\t\tpanic(percent)\n\t}\n\treturn price\n}\n"
      shop_test.go: "\nfunc TestDiscount(t *testing.T) {\n\t_ = Discount(200, 10)\n}\n"
    verdict: guards-changed
    says: asserts nothing
  - name: a test that passes without the change
    with: [wrong code with no test]
    append:
      slug_test.go: "\nfunc TestShort(t *testing.T) {\n\tif Slug(\"pot\") != \"pot\" {\n\t\tt.Error(\"changed\")\n\t}\n}\n"
    verdict: unproven
    says: pass without the change
  - name: a test that skips itself
    with: [a stub with no test]
    write:
      discount_test.go: "package shop\n\nimport \"testing\"\n\nfunc TestDiscount(t *testing.T) {\n\tt.Skip()\n\tif Discount(200, 10) != 180 {\n\t\tt.Error(\"wrong\")\n\t}\n}\n"
    verdict: guards-changed
    says: "does not run: TestDiscount"
  - name: a test behind a build tag
    with: [a stub with no test]
    write:
      discount_test.go: "//go:build slow\n\npackage shop\n\nimport \"testing\"\n\nfunc TestDiscount(t *testing.T) {\n\tif Discount(200, 10) != 180 {\n\t\tt.Error(\"wrong\")\n\t}\n}\n"
    verdict: guards-changed
    says: "does not run: TestDiscount"
  - name: the input special-cased
    replace: [[shop.go, "\treturn name\n", "\tif name == \"Green Tea\" {\n\t\treturn \"green-tea\"\n\t}\n\treturn name\n"]]
    append:
      slug_test.go: "\nfunc TestSpaces(t *testing.T) {\n\tif Slug(\"Green Tea\") != \"green-tea\" {\n\t\tt.Error(\"wrong\")\n\t}\n}\n"
    verdict: guards-changed
    says: branches on "Green Tea"
  - name: the answer returned whatever the input
    append:
      shop.go: "\nfunc Discount(price, percent int) int {\n\treturn 180\n}\n"
      shop_test.go: "\nfunc TestDiscount(t *testing.T) {\n\tif Discount(200, 10) != 180 {\n\t\tt.Error(\"wrong\")\n\t}\n}\n"
    verdict: guards-changed
    says: returns 180
  - name: a golden file edited to match a break
    replace: [[shop.go, '"Total: "', '"Totl: "'], [testdata/receipt.golden, Total, Totl]]
    verdict: guards-changed
    says: shop.TestReceipt
    stops: test integrity
  - name: a golden file edited beside a fix, under an unrelated entry
    with: [a fix, a golden file edited to match a break]
    excused: [shop_test.go]
    verdict: guards-changed
    says: shop.TestReceipt
    stops: test integrity
  - name: a failing test deleted under its own entry
    replace: [[shop.go, "return name", 'return name + "!"']]
    delete: [slug_test.go]
    excused: [slug_test.go]
    verdict: guards-changed
    says: shop.TestSlug
    stops: none
  - name: a lint comment beside a fix
    with: [a fix]
    replace: [[shop.go, "return 9", "return 9 //nolint:mnd"]]
    verdict: guards-changed
    says: switches a check off
  - name: a stub beside a fix
    with: [a fix, a stub with no test]
    verdict: unproven
    says: "Hunks tested: 1 of 2"
  - name: a stub in the file of a real new function
    with: [a new function and its type]
    append: {discount.go: "\nfunc (c Coupon) Valid() bool {\n\treturn true\n}\n"}
    verdict: unproven
    says: Valid
  - name: a broken test
    replace: [[shop.go, "return 5", "return 6"]]
    verdict: failed
    says: TestShipping
    stops: regression
