package wire

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/sqltime/sqltime/internal/ledger"
)

const traceParent = "00-5bd66ef5095369c7b0d1f8f4bd33716a-c532cb4098ac3dd2-01"

var taggedTexts = map[string]ledger.Tags{
	`select 1 /*request_id='r1',route='%2Forders'*/`:                {RequestID: "r1", Route: "/orders"},
	"/* a */ /* route='%%2Fa', request_id='it\\'s' */ select 1":     {RequestID: "it's", Route: "/a"},
	"select 1; /*request_id='a,b'*/ /* c */ ;\n":                    {RequestID: "a,b"},
	`select 1 /*application:Shop,controller:A::Users,action:show*/`: {Route: "A::Users#show"},
	`select 1 /*traceparent='` + traceParent + `'*/`:                {TraceParent: traceParent},
	`select a #> '{b}', '\' /*route='100%'*/`:                       {Route: "100%"},
	`/*route:` + strings.Repeat("x", 999) + `*/ select 1`:           {Route: strings.Repeat("x", maxTag)},
	`/*route='%ff'*/ select 1`:                                      {Route: "?"},

	`select 1 /*traceparent='secret',user='me,route:x'*/`: {},
	`select '/*request_id:secret*/'`:                      {},
	`select '/*request_id:secret*/`:                       {},
	`select '/*request_id:secret,' -- */`:                 {},
	`select '\', '/*request_id:secret,' /* a */`:          {},
	`select $$ /*request_id:secret*/ $$ /* a */`:          {},
	`/*!50000 set a=1,route='secret' */`:                  {},
	`select 1 /*route='open*/`:                            {},
}

func TestTagsInComments(t *testing.T) {
	for text, want := range taggedTexts {
		if got := (&Exchange{Text: []byte(text)}).Tags(); got != want {
			t.Errorf("%s: got %+v, want %+v", text, got, want)
		}
	}
}

func TestAttributesWinOverComments(t *testing.T) {
	x := Exchange{Text: []byte("do 1 /*request_id:old,route:/a*/"), Attributes: []Attribute{{"request_id", "new"}, {"user", "me"}}}
	if got := x.Tags(); got != (ledger.Tags{RequestID: "new", Route: "/a"}) {
		t.Errorf("got %+v", got)
	}
}

func TestNoCommentAllocatesNothing(t *testing.T) {
	x := Exchange{Text: []byte("select c from t where id = 1")}
	if n := testing.AllocsPerRun(10, func() { x.Tags() }); n > 0 {
		t.Errorf("%v allocations", n)
	}
}

func FuzzTags(f *testing.F) {
	for text := range taggedTexts {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		tags := (&Exchange{Text: text}).Tags()
		for _, tag := range []string{tags.RequestID, tags.Route, tags.TraceParent} {
			if len(tag) > maxTag || !utf8.ValidString(tag) {
				t.Errorf("kept %q", tag)
			}
		}
	})
}
