#import "style.typ": *

// A table of many columns is set closer, so that it is seldom split.
#let is-crowded(data) = data.columns.len() > 10
#let padding-of(data) = if is-crowded(data) { 2.5pt } else { 4pt }

// A column's widths, from the least that holds its words to the most that it could use.
#let widths-of(column, padding) = {
  let style = if column.bold { strong } else { it => it }
  let least = calc.max(widest(column.words, style: style), widest(column.title_words, style: strong))
  let cells = widest(column.longest, style: style)
  let cells = calc.max(least, if column.bold { calc.min(cells, 100pt) } else { cells })
  let whole = calc.max(cells, widest((column.title,), style: strong))
  let up-to(limit) = calc.max(least, calc.min(cells, limit))
  (least, up-to(60pt), up-to(125pt), cells, whole).map(width => width + 2 * padding + 0.5pt)
}

// Every column grows towards its next width together, until the page is full.
#let fitted(widths, room) = {
  let steps = range(widths.first().len()).map(step => widths.map(each => each.at(step)))
  for (narrow, wide) in steps.windows(2) {
    if wide.sum() > room and wide.sum() > narrow.sum() {
      let share = calc.max(0, (room - narrow.sum()) / (wide.sum() - narrow.sum()))
      return narrow.zip(wide).map(((low, high)) => low + share * (high - low))
    }
  }
  steps.last().map(width => width + (room - steps.last().sum()) / widths.len())
}

// The columns of each part of a table that is too wide for the page. The first column is in them all.
// Confidence limits stay with their estimate.
#let parts-of(columns, widths, room) = {
  let parts = ((0,),)
  for index in range(1, widths.len()) {
    let used = parts.last().map(each => widths.at(each).first()).sum()
    if used + widths.at(index).first() > room and parts.last().len() > 1 {
      let start = parts.last().slice(2).filter(each => not columns.at(each).is_limit).at(-1, default: index)
      if not columns.at(index).is_limit { start = index }
      parts.last() = parts.last().filter(each => each < start)
      parts.push((0, ..range(start, index)))
    }
    parts.last().push(index)
  }
  parts
}

// Such a column is set further in, since the number ends where it would begin.
#let follows-number(columns, index) = index > 0 and columns.at(index - 1).numeric and not columns.at(index).numeric

#let part(data, indices, widths) = {
  let columns = indices.map(index => data.columns.at(index))
  let padding = padding-of(data)
  let headed = columns.any(column => column.title != "")
  let header = table.header(..columns.map(column => table.cell(fill: rgb("#E4EAF3"), align: bottom, strong(plain(column.title)))))
  set table.cell(breakable: data.has_paragraphs)
  table(
    columns: widths,
    align: columns.map(column => if column.numeric { right } else { left }),
    inset: range(columns.len()).map(x => (
      (x: padding, y: 3.4pt, left: padding + if follows-number(columns, x) { padding } else { 0pt })
    )),
    stroke: none,
    table.hline(stroke: 0.7pt + ink),
    ..if headed { (header,) },
    ..for (number, row) in data.rows.enumerate() {
      if row.first() != "" and (headed or number > 0) { (table.hline(stroke: hairline),) }
      // A function here would be hashed for each row, with the whole table that it can see.
      let cells = for index in indices {
        let words = indented(row.at(index))
        (if data.columns.at(index).bold or number in data.bold_rows { strong(words) } else { words },)
      }
      // A bold heading may hang down beside the rows that follow it, each of which is a line high at the least.
      if columns.first().bold and row.first() != "" {
        let is-headed = data.rows.slice(number + 1).map(each => each.first() != "") + (true,)
        cells.first() = pad(bottom: -1.1em * is-headed.position(each => each), cells.first())
      }
      if number == data.rows.len() - 1 { cells.last() += [#metadata(data.title)<table-end>] }
      cells
    },
    table.hline(stroke: 0.7pt + ink),
  )
}

// For a page's header: the title of a table that runs on from the page before, or its number if that is too long.
#let continued(room) = context {
  let begun = query(selector(<table-start>).before(here())).at(-1, default: none)
  let ending = query(selector(<table-end>).after(here())).at(0, default: none)
  if begun != none and ending != none and begun.value == ending.value {
    let whole = begun.value + " (continued)"
    emph(if measure(emph(whole)).width < room { whole } else { whole.split(".").first() + " (continued)" })
  }
}

// With a `height`, its type is the largest that fits in it, or else the smallest allowed.
#let data-table(data, room, height: none) = context {
  let sizes = if data.columns.first().bold { (10pt, small, 9pt) } else if is-crowded(data) { (9pt,) } else { (small,) }
  let padding = padding-of(data)
  let set-at(size) = {
    caption(data.title, mark: [#metadata(data.title)<table-start>])
    set text(size, number-width: "tabular")
    set par(leading: 0.45em)
    context {
      let widths = for (index, column) in data.columns.enumerate() {
        (widths-of(column, padding).map(width => width + if follows-number(data.columns, index) { padding } else { 0pt }),)
      }
      for indices in parts-of(data.columns, widths, room) {
        block(above: 6pt, below: 5pt, part(data, indices, fitted(indices.map(index => widths.at(index)), room)))
      }
    }
    note(data.note)
  }
  let fits(size) = height == none or size == sizes.last() or measure(set-at(size), width: room).height <= height
  let body = set-at(sizes.find(fits))
  display(data.rows.len() < 16 and measure(body, width: room).height < 200pt, body)
}
