package wire

// StartsAsText reports whether text can be SQL. It looks at few enough bytes that no binary literal can be among them.
func StartsAsText(text []byte) bool {
	for _, b := range text[:min(len(text), 8)] {
		if b < ' ' && (b < '\t' || b > '\r') {
			return false
		}
	}
	return true
}
