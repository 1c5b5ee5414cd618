package recording

import (
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress/zstd"
)

const (
	chunkRows = 256 // rows converted at a time: every column passes over them, so they should stay in the CPU's cache
	pageBytes = 64 << 10

	// A row group is held in memory until it ends.
	maxGroupRows  = 128 << 10
	maxGroupBytes = 4 << 20

	// nameKey holds the file's own name. The name says which segments a file supersedes, so it must not change.
	nameKey = "sqltime.name"
	// tablesKey lists the tables that a segment has files for, which tells a lost file from one that never was.
	tablesKey = "sqltime.tables"
)

var codec = &zstd.Codec{Level: zstd.SpeedFastest}

// encoder writes one table's files, one after another, with the same buffers.
type encoder[R any] struct {
	table   string
	columns []column[R]
	writer  *parquet.GenericWriter[any]
	values  []parquet.Value
	pending []R

	store     *store
	span      span
	file      *draft // nil until it is needed
	rows      int
	groupRows int
	err       error // the first; nothing more is written to this file
}

// anyEncoder is an encoder of any type of row.
type anyEncoder interface {
	begin(span)
	len() int
	finish(tables string) (*draft, error)
	abandon()
}

func newEncoder[R any](s *store, table string, columns []column[R]) *encoder[R] {
	group := orderedGroup{Group: parquet.Group{}}
	options := []parquet.WriterOption{
		parquet.Compression(codec),
		parquet.PageBufferSize(pageBytes),
		parquet.DataPageStatistics(false),
		parquet.KeyValueMetadata(checksumKey, checksumPrefix+blankDigits),
	}
	for _, c := range columns {
		group.Group[c.name] = c.node
		group.order = append(group.order, c.name)
		if c.node.Encoding() == &parquet.DeltaLengthByteArray {
			// The least and greatest texts would be copied into the footer whole.
			options = append(options, parquet.SkipPageBounds(c.name))
		}
	}
	return &encoder[R]{
		table:   table,
		columns: columns,
		writer:  parquet.NewGenericWriter[any](nil, append(options, parquet.NewSchema(table, group))...),
		values:  make([]parquet.Value, chunkRows),
		store:   s,
	}
}

// orderedGroup keeps columns in the order in which they were declared, where parquet.Group sorts them by name.
type orderedGroup struct {
	parquet.Group
	order []string
}

func (g orderedGroup) Fields() []parquet.Field {
	fields := g.Group.Fields()
	slices.SortFunc(fields, func(a, b parquet.Field) int {
		return slices.Index(g.order, a.Name()) - slices.Index(g.order, b.Name())
	})
	return fields
}

func (e *encoder[R]) begin(s span) {
	e.span, e.file, e.rows, e.groupRows, e.err = s, nil, 0, 0, nil
}

func (e *encoder[R]) len() int { return e.rows + len(e.pending) }

// add writes one row, in due course. It must not be mixed with write.
func (e *encoder[R]) add(row R) {
	if e.pending = append(e.pending, row); len(e.pending) == chunkRows {
		e.writePending()
	}
}

func (e *encoder[R]) writePending() {
	e.write(e.pending)
	clear(e.pending)
	e.pending = e.pending[:0]
}

// write writes rows and keeps no reference to them.
func (e *encoder[R]) write(rows []R) {
	e.rows += len(rows)
	for chunk := range slices.Chunk(rows, chunkRows) {
		if e.open(); e.err == nil {
			e.err = e.writeChunk(chunk)
		}
	}
}

func (e *encoder[R]) open() {
	if e.file != nil || e.err != nil {
		return
	}
	if e.file, e.err = e.store.create(e.span.file(e.table)); e.err == nil {
		e.writer.Reset(e.file)
	}
}

func (e *encoder[R]) writeChunk(rows []R) error {
	values := e.values[:len(rows)]
	for i, w := range e.writer.ColumnWriters() {
		e.columns[i].encode(rows, values, i)
		if _, err := w.WriteRowValues(values); err != nil {
			return err
		}
	}
	if e.groupRows += len(rows); e.groupRows < maxGroupRows && e.writer.Size()-e.file.size < maxGroupBytes {
		return nil
	}
	e.groupRows = 0
	return e.writer.Flush()
}

// finish completes the file, even if it has no rows, but does not publish it.
func (e *encoder[R]) finish(tables string) (*draft, error) {
	e.writePending()
	if e.open(); e.err != nil {
		return nil, e.err
	}
	e.writer.SetKeyValueMetadata(nameKey, e.file.name)
	e.writer.SetKeyValueMetadata(tablesKey, tables)
	if err := e.writer.Close(); err != nil {
		return nil, err
	}
	return e.file, e.file.seal()
}

func (e *encoder[R]) abandon() {
	if e.file != nil {
		e.file.abandon()
	}
	e.file, e.pending = nil, e.pending[:0]
}
