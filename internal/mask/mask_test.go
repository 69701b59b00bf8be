package mask

import "testing"

func TestText(t *testing.T) {
	var s Set
	for _, value := range []string{"123", "ana@example.com", "1", "4111111111111111", "123", "", "true"} {
		s.Add(value)
	}
	for text, want := range map[string]string{
		"code 123, order 41234, item 1":                                  "code [masked-1], order 41234, item [masked-3]",
		"x4111111111111111y is true":                                     "x[masked-4]y is true",
		`{"card":4111111111111111,"to":["ana\u0040example.com"],"n":12}`: `{"card":"[masked-4]","to":["[masked-2]"],"n":12}`,
		`{"card":4111111111111111`:                                       `{"card":[masked-4]`,
	} {
		if got := s.Text(text); got != want {
			t.Errorf("%s gave %s, want %s", text, got, want)
		}
	}
}
