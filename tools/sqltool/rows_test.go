package sqltool

import (
	"errors"
	"testing"
)

func TestRowsStopAtTheLimit(t *testing.T) {
	var out rows
	row := make([]byte, maxResult/2)
	if first, second := out.add(row), out.add(row); first != nil || !errors.Is(second, errTooLarge) {
		t.Errorf("got %v and %v", first, second)
	}
}
