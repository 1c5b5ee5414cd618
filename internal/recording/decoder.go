package recording

import (
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go"
)

// decoder reads one file, a chunk of rows at a time. It leaves the fields of missing columns blank and ignores
// columns that it does not know, which is how releases read each other's recordings.
type decoder[R any] struct {
	columns []column[R]
	groups  []parquet.RowGroup // those not yet begun
	cursors []cursor[R]
	left    int64 // rows in the current group
	rows    []R
	values  []parquet.Value
	names   interner
}

// cursor is a position in one column of a row group.
type cursor[R any] struct {
	column *column[R]
	pages  parquet.Pages
	page   parquet.Page
	values parquet.ValueReader
}

func newDecoder[R any](file *parquet.File, columns []column[R]) *decoder[R] {
	size := max(0, min(file.NumRows(), chunkRows))
	return &decoder[R]{
		columns: columns,
		groups:  file.RowGroups(),
		rows:    make([]R, size),
		values:  make([]parquet.Value, size),
		names:   interner{},
	}
}

// next returns some rows, valid until the next call, or none at the end.
func (d *decoder[R]) next() (rows []R, err error) {
	defer recoverTo(&err)
	for d.left == 0 {
		if len(d.groups) == 0 {
			return nil, nil
		}
		if err := d.beginGroup(); err != nil {
			return nil, err
		}
	}
	rows = d.rows[:min(d.left, int64(len(d.rows)))]
	clear(rows)
	for i := range d.cursors {
		if err := d.fill(&d.cursors[i], rows); err != nil {
			return nil, fmt.Errorf("column %s: %w", d.cursors[i].column.name, err)
		}
	}
	d.left -= int64(len(rows))
	return rows, nil
}

func (d *decoder[R]) beginGroup() error {
	d.close()
	group := d.groups[0]
	d.groups, d.left = d.groups[1:], group.NumRows()
	for i := range d.columns {
		c := &d.columns[i]
		leaf, ok := group.Schema().Lookup(c.name)
		if !ok {
			continue
		}
		if leaf.Node.Type().Kind() != c.node.Type().Kind() || leaf.MaxRepetitionLevel > 0 {
			return fmt.Errorf("column %s has the wrong type", c.name)
		}
		// A third of the columns are mostly NULL throughout, and leave the rows blank.
		if chunk := group.ColumnChunks()[leaf.ColumnIndex].(*parquet.FileColumnChunk); chunk.NullCount() < group.NumRows() {
			d.cursors = append(d.cursors, cursor[R]{column: c, pages: chunk.Pages()})
		}
	}
	return nil
}

func (d *decoder[R]) fill(c *cursor[R], rows []R) error {
	for len(rows) > 0 {
		if c.values == nil {
			parquet.Release(c.page)
			var err error
			if c.page, err = c.pages.ReadPage(); err != nil {
				return err
			}
			c.values = c.page.Values()
		}
		n, err := c.values.ReadValues(d.values[:len(rows)])
		if errors.Is(err, io.EOF) {
			c.values = nil
		} else if err != nil {
			return err
		}
		if err := c.column.decode(rows[:n], d.values[:n], d.names); err != nil {
			return err
		}
		rows = rows[n:]
	}
	return nil
}

func (d *decoder[R]) close() {
	for _, c := range d.cursors {
		parquet.Release(c.page)
		release(c.pages)
	}
	d.cursors = d.cursors[:0]
}

// recoverTo turns a panic into an error: parquet-go panics on some malformed files.
func recoverTo(err *error) {
	if r := recover(); r != nil {
		*err = fmt.Errorf("%v", r)
	}
}
