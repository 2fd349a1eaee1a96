// Reads the regenerated files. Every result in the report comes through this module.

#let rows(name) = csv("../figures/" + name + ".csv", row-type: dictionary)
#let artifacts = toml("artifacts.toml")
#let parameters = rows("parameters").first()
#let findings = ("01", "02", "03", "04", "05").map(n => rows("findings_" + n)).flatten()
#let claims = rows("claims").enumerate(start: 1).map(((id, row)) => row + (id: id))
#let verdicts = ("reproduced", "only under our reading", "not reproduced")
#let having(verdict, among: claims) = among.filter(row => row.verdict == verdict)

// Numbers

#let exponent(x) = calc.floor(calc.log(calc.abs(x)))
#let fixed(x, places) = {
  let rounded = calc.round(x, digits: places)
  let (whole, ..rest) = str(rounded).split(".")
  let decimals = rest.at(0, default: "")
  if places > 0 { whole + "." + decimals + "0" * (places - decimals.len()) } else { whole }
}
#let number(x, digits: 3) = {
  let x = float(x)
  if x == 0 { return "0" }
  let power = exponent(x * 1.000001)
  if power >= -4 { return str(calc.round(x, digits: digits - 1 - power)) }
  let lead = calc.round(x / calc.pow(10.0, power), digits: 1)
  box[#if lead != 1 [#lead×]10#super(typographic: false, str(power))]
}
// A value to the first digit or two of its standard error.
#let estimate(value, error) = {
  if error == "" { return number(value) }
  let (value, error) = (float(value), float(error))
  if error == 0 { return box[#number(value) ± 0] }
  let places = calc.min(-exponent(error / 1.95), 5)
  box[#fixed(value, places) ± #fixed(error, places)]
}
#let finding(name, version) = {
  let row = findings.find(row => row.finding == name and row.version == version)
  assert(row != none, message: "no notebook measured: " + name)
  row
}
#let written(name) = { let row = finding(name, "written"); estimate(row.value, row.value_mcse) }
#let reading(name) = { let row = finding(name, "reading"); estimate(row.value, row.value_mcse) }
#let percent(name, version: "written", places: 0) = {
  fixed(100 * float(finding(name, version).value), places) + "%"
}

// Labels from the files, with their subscripts and powers of ten set properly.
#let typeset(body) = {
  show regex("[ab]_δ"): it => $#eval(it.text.first(), mode: "math") _delta$
  show "log10": [log#sub(typographic: false)[10]]
  show regex("\b1e-?\d+"): it => [10#super(typographic: false, it.text.slice(2).replace("-", "−"))]
  body
}

// Figures

#let caption(name) = {
  let entry = artifacts.at(name)
  set par(justify: false)
  align(left, text(size: 9pt)[*#entry.title.* #typeset(entry.caption) (Notebook~#entry.notebook.slice(0, 2).)])
}
#let plot(name, width: 100%) = block(breakable: false, width: 100%, above: 1.2em, below: 1.2em)[
  #align(center, image("../figures/" + name + ".pdf", width: width))
  #v(-0.5em)
  #caption(name)
]
#let pair(first, second) = grid(columns: (1fr, 1fr), gutter: 1.2em, plot(first), plot(second))

// Tables

#let ruled(columns: auto, align: left, head: (), ..cells) = table(
  columns: columns, align: align, inset: (x: 4pt, y: 3.2pt),
  stroke: (_, y) => (bottom: if y == 0 { 0.6pt } else { 0.25pt + luma(200) }),
  table.header(..head.map(strong)), ..cells,
)
#let tints = (rgb("#d7ebf7"), rgb("#fcefcf"), rgb("#f6d3c0"))
#let verdict-cell(verdict, body) = table.cell(fill: tints.at(verdicts.position(v => v == verdict)), body)

#let rule(row) = {
  if row.low == "-inf" [≤ #number(row.high)]
  else if row.high == "inf" [≥ #number(row.low)]
  else [#number(row.low) to #number(row.high)]
}
// Whether two standard errors could carry a measurement across its rule's bound.
#let narrow(row, version) = {
  let (value, error) = (row.at(version), row.at(version + "_mcse"))
  error != "" and (row.low, row.high).any(bound => calc.abs(float(value) - float(bound)) < 2 * float(error))
}
// A measurement: bold if it meets the rule, with a dagger if narrow.
#let measured(row, version) = {
  let (value, error) = (row.at(version), row.at(version + "_mcse"))
  if value == "" { return if version == "written" { emph(row.absent) } else [–] }
  let (x, low, high) = (value, row.low, row.high).map(float)
  let shown = estimate(value, error)
  box[#if low <= x and x <= high { strong(shown) } else { shown }#if narrow(row, version) [†]]
}
#let claim-table(among) = {
  set text(size: 8pt)
  set par(justify: false, leading: 0.45em)
  ruled(
    columns: (auto, auto, 1fr, 1fr, auto, auto, auto, auto, auto, auto),
    align: (right, left, left, left, right, right, right, right, left, left).map(side => side + horizon),
    head: ([], [§], [The paper's claim], [What we measure], [Paper], [Rule], [As written], [Our reading], [Verdict], [Nb]),
    ..among.map(row => (
      [#row.id], row.section.replace("Table 1", "3.4"),
      table.cell(breakable: false, typeset(row.claim)), typeset(row.finding),
      if row.paper != "" { number(row.paper) }, rule(row),
      measured(row, "written"), measured(row, "reading"),
      verdict-cell(row.verdict, row.verdict), row.notebooks.split(" ").join(", "),
    )).flatten(),
  )
}
