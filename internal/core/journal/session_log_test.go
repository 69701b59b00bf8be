package journal

import (
	"fmt"
	"reflect"
	"testing"
)

// A turn can replace many facts by as many others, when a large result pushes out an earlier one.
func TestAnEditComparesEachItemOnlyOnce(t *testing.T) {
	const many = 300
	facts := func(turn int) (all []Facts) {
		for i := range many {
			all = append(all, Facts{Tool: "stock", Field: fmt.Sprint("sku-", i), Turn: turn})
		}
		return all
	}
	was := facts(1)
	next := append([]Facts{was[0], was[2]}, facts(2)...)
	var edit Edit[Facts]
	if allocations := testing.AllocsPerRun(1, func() { edit = editOf(was, next) }); allocations > 30*many {
		t.Errorf("%v allocations for %d items", allocations, many)
	}
	if len(edit) != 2 || !edit.apply(&was) || !reflect.DeepEqual(was, next) {
		t.Errorf("the edit has %d pieces, and gives %d items", len(edit), len(was))
	}
}
