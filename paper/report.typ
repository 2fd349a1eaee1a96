#import "results.typ": *

#let title = "[Re] Robust specification of the roughness penalty prior distribution in spatially adaptive Bayesian P-splines models"
#set document(
  title: title, author: "The bpsplines developers", date: none,
  keywords: ("replication", "P-splines", "inputs " + sys.inputs.at("fingerprint", default: "")),
)
#set page(paper: "a4", margin: (x: 2.1cm, y: 2.1cm), numbering: "1")
#set text(font: "Libertinus Serif", size: 10.5pt, lang: "en", region: "gb")
#set par(justify: true)
#set heading(numbering: "1.1")
#show heading: set block(above: 1.3em, below: 0.8em)
#show heading.where(level: 1): set text(size: 13pt)
#show heading.where(level: 2): set text(size: 11pt)

#let tl = $tau_lambda$
#let G = $cal(G)$
#let (full, partly, failed) = verdicts
#let entries = claims.filter(row => row.section == "Table 1")
#let statements = claims.filter(row => row.section != "Table 1")
#let factors = entries.map(row => {
  let ratio = float(row.reading) / float(row.paper)
  calc.max(ratio, 1 / ratio)
})

#text(size: 9pt, fill: luma(80))[REPLICATION · STATISTICS]
#block(par(justify: false, text(size: 17pt, weight: "bold", title)))
The bpsplines developers

#block(fill: luma(243), inset: 10pt, width: 100%)[
  *Abstract.* Jullion and Lambert [1] showed that the usual vague prior on a Bayesian P-spline's penalty can
  flatten the curve. They proposed two priors that learn from the data, and penalties that adapt along $x$.
  We rebuilt their 11 figures and 2 tables from the text alone, and also computed the non-adaptive
  posteriors exactly. Of #claims.len() numbers and claims, *#having(full).len() are reproduced* as written,
  *#having(partly).len() only under a stated reading* of what the authors' code did, and
  *#having(failed).len() are not reproduced*. The diagnosis is right, and adaptive penalties work. Under our reading,
  #factors.filter(f => f <= 2).len() of the 20 entries of their Table 1 come within a factor 2. But the
  printed mixture sampler does not sample its model, and on their drug data, with one penalty, the hyperprior's posterior puts
  #percent("mass on the line: Table 2", places: 1) of its mass on a straight line.
]

= The verdicts in brief

#let topics = (
  ([The basic model and its sensitivity to $b$ (§2)], ("2.2", "2.3", "2.4")),
  ([The two new priors (§3.1–3.3)], ("3.1", "3.2", "3.3")),
  ([The simulation study's conclusions (§3.4)], ("3.4",)),
  ([The entries of Table 1], ("Table 1",)),
  ([Adaptive penalties (§4)], ("4.1", "4.3")),
  ([The discussion (§5)], ("5",)),
)
#ruled(
  columns: (1fr, auto, auto, auto), align: (left, center, center, center),
  head: ([Part of the paper], [Reproduced], [Only under our reading], [Not reproduced]),
  ..topics.map(((topic, sections)) => (topic, ..verdicts.map(verdict => {
    let count = having(verdict, among: claims.filter(row => row.section in sections)).len()
    if count > 0 { verdict-cell(verdict)[#count] } else [–]
  }))).flatten(),
)

*What holds.* The algebra of the basic model is correct, and so is the warning that a small $b$ is not
vague. The mixture prior avoids the worst of that without any tuning. The adaptive model is conjugate as claimed, and it cuts the root
mean squared error (RMSE) on the drug data from #reading("mixture, one penalty: RMSE") to
#reading("mixture, adaptive: RMSE").

*What needs our reading.* The hyperprior's good results appear only if a small ridge is added to the
penalty, or if the chain is stopped before it finds the line. Several of Table 1's entries for the mixture need its
sampler's error. @reading states the reading. It is an inference: we have not seen the authors' code.

*What we could not reproduce* either way, by its number in the full table of @claims:

#for row in having(failed) [
  - Claim #row.id, §#row.section: #typeset(row.claim).
    #if narrow(row, "written") or narrow(row, "reading") [_It misses narrowly._]
]

Section signs (§), Figures 1 to 11 and Tables 1 and 2 follow the paper's numbering. Figures D1 to D7 are ours.
Every result here is read from files that five notebooks write, and each figure and claim names its notebook.

= The model

The curve is $B theta$, a sum of $K = 22$ cubic B-splines on 20 equidistant knots. Let $d = D theta$ be the
$rho = 20$ second differences of the coefficients, $P = D' D$, and $q = theta' P theta$ the roughness. With $#G (a, b)$ a gamma
of shape $a$ and rate $b$,
$ y tilde cal(N)(B theta, tau^(-1) I), quad p(tau) prop 1 slash tau, quad
  p(theta | tl) prop tl^(rho slash 2) e^(-tl q slash 2). $
The paper studies three priors for the penalty $tl$, and one extension.

/ Basic (§2): $tl tilde #G (a, b)$, with $a$ and $b$ fixed.
/ Hyperprior (§3.1): $tl tilde #G (nu slash 2, delta nu slash 2)$ and $delta tilde #G (a_delta, b_delta)$, so that
  $b = delta nu slash 2$ is learnt. The paper uses $nu = 2$ and $a_delta = b_delta = 10^(-4)$.
/ Mixture (§3.2): $tl tilde sum_m p_m #G (a, b_m)$, with $p tilde "Dirichlet"(u)$, over 33 rates from $10^(-6)$ to $10^2$
  (to $10^5$ with adaptive penalties).
/ Adaptive (§4): difference $d_k$ has precision $tl lambda_1 dots.c lambda_k$, where $lambda_1 = 1$ and each later
  $lambda_l tilde #G (omega, omega)$.

The paper uses three kinds of data. Its _illustration_ is a sum of four logistic curves at 50 points, with noise of standard deviation 0.13. Its
_study_ adds a line, a quadratic and a sine at 20 points, each at three levels of noise. Its _Table 2_ lists 20 simulated drug concentrations, at times
that crowd near zero.

= Method <reading>

We test each claim on two versions of the analysis.

*As written* is the posterior of the model that the paper states. Without adaptive penalties it needs no sampling: $B' B$ and
$P$ diagonalise together, $theta$ and $tau$ integrate out given $tl slash tau$, and quadrature does the rest. For the adaptive mixture we
run a correct sampler. Claims about a sampler are tested on that sampler.

*Our reading* runs the paper's own Gibbs updates for #parameters.sweeps sweeps, a third of them burn-in, with the choices
below. We found the choices by searching for those that give the published numbers, and the results here come from fresh random numbers.
Another reading might do as well. Chains of this length often miss today's standard of convergence (R-hat at most 1.01, and 400 effective
draws), so this version describes a procedure, not a posterior. The notebooks print the diagnostics.

#{
  set text(size: 9.5pt)
  set par(justify: false)
  ruled(
    columns: (1fr, 1fr, 1.5fr),
    head: ([What the paper leaves open], [As written], [Our reading]),
    [Is $y$ standardised?], [Always, as §2.4 suggests], [For the basic model only],
    [A guard for the singular $P$], [None], [$P + 10^(-6) I$ with $rho$ unchanged, for the hyperprior with one penalty],
    [The mixture's step for $tl$], [Corrected (@mixture)], [As printed],
    [The Dirichlet's $u$], [Any equal values: they cancel], [0.001],
    [The mode of $b$, hyperprior], [There is none: the density is unbounded at 0], [Centre of the tallest of ten histogram bins; in Figure 11, the peak of a kernel density of $log b$],
    [Starting values and chains], [Immaterial], [$tau = tl = delta = lambda_l = 1$; one chain for each replicate, and four for a figure's curve],
    table.cell(colspan: 3)[*The same in both versions*],
    ..(
      ([The mode of $b$, mixture], [The grid value of largest mean weight]),
      ([The mixture's shape $a$], [1, as in the basic model]),
      ([The adaptive $omega$], [0.01 (Figure D5 tries others)]),
      ([The logarithm in Figure 11], [Base 10, which makes the paper's 2.25 a point of its grid]),
      ([The knots], [20 including both ends of the range, with the spacing continued outside]),
      ([The fitted curve], [The posterior mean; from a chain, the average of the conditional means]),
      ([The bound on $nu$, when sampled], [50]),
      ([The illustration's data], [Unpublished. We simulate #parameters.replicates sets on equally spaced $x$, draw the first, and judge by medians over all. The seed, #parameters.seed, was fixed beforehand]),
    ).map(((question, answer)) => (question, table.cell(colspan: 2)[#answer])).flatten(),
  )
}

A claim is _reproduced_ if its measurement meets a rule as written, and _reproduced only under our reading_ if it meets the rule there
alone. Most claims are in words, so the rules are ours, and we set them knowing the results. We take 0.2 in log mean squared error
(MSE), or about 10% in RMSE, as the least difference that matters, and a fit as satisfactory if it beats a straight line by that much.
@claims prints every rule beside its measurement, so a reader may apply another. A figure after ± is one Monte Carlo
standard error.

= Results

== The basic model

Equation 1 of the paper, its Student-t form and its two limits all check numerically. The illustration is a hard case, since its
curve strays from a line by less than the noise does. We call that distance the _signal_, and measure gaps between fits by it.
At $b = 10^(-4)$ the exact fit lies within #written("b = 1e-4: gap to a line / signal") signals of a straight line, so the
flattening in Figure 1 is the prior's doing and not the sampler's. The data set drawn is one of many, and $b = 0.1$ gains more over a line on
#percent("share of data sets that b = 0.1 fits better than ours", version: "reading") of them.

#plot("figure_01", width: 86%)

== Priors that learn $b$

Under our reading both priors beat a fitted line: their RMSE is #reading("hyperprior: RMSE / a fitted line's") of the line's for the hyperprior and
#reading("mixture: RMSE / a fitted line's") for the mixture. The hyperprior's own constants hardly matter. The paper's modes of $b$, 0.0046 and 0.0032, are
reached by #percent("hyperprior: share that reach the paper's mode", version: "reading") and
#percent("mixture: share that reach the paper's mode", version: "reading") of our data sets. The posterior of $nu$ is
uniform, as the authors say.

As written, the two ratios are #written("hyperprior: RMSE / a fitted line's") and #written("mixture: RMSE / a fitted line's"). The hyperprior's fit _is_ the line
(@shelf). It is still insensitive to its constants, but only because every choice gives that line.

#plot("figure_02", width: 58%)
#plot("figure_03", width: 80%)
#plot("figure_04", width: 88%)

== The simulation study

Six priors are fitted to #parameters.replicates data sets in each of ten settings. Table 1 holds the study's only published numbers. Under our reading the
worst of its 20 entries is off by a factor #fixed(calc.max(..factors), 1), which is the main evidence for that reading. The paper rounds to three decimals, which is coarse for the smallest entries.

#block(breakable: false, width: 100%)[
  #set text(size: 9.5pt)
  #align(center, ruled(
    columns: 6, align: (left,) + (right,) * 5,
    head: ([Function], [Noise sd], [Hyperprior: paper], [ours], [Mixture: paper], [ours]),
    ..rows("table_1").map(row => (
      row.function, row.sigma,
      ..("hyperprior", "mixture").map(prior => (
        fixed(float(row.at("paper_" + prior)), 3), estimate(row.at(prior), row.at(prior + "_mcse")),
      )),
    )).flatten(),
  ))
  #caption("table_1")
]

The main lesson holds in both versions. A small fixed $b$ costs #written("sine, sd 1 and 0.5: log MSE, b = 0.0001 minus b = 0.1") in log MSE on
the noisier sines, against $b = 0.1$. The finer rankings do not hold. On the line, the hyperprior's log MSE minus the mixture's is
#reading("line: log MSE, hyperprior minus mixture") under our reading, where the paper has the mixture ahead. On the noisiest quadratic the priors
span #reading("quadratic, sd 1: log MSE, worst prior minus best"), where the paper finds them equal.

Which new prior is better depends on the version. Over all settings, the hyperprior's log MSE minus the mixture's is
#reading("all settings: log MSE, hyperprior minus mixture") under our reading and #written("all settings: log MSE, hyperprior minus mixture") as written (Figure D4). So the
exact posteriors bear out the authors' preference for the mixture, although our copy of their chains does not.

#plot("figure_05", width: 86%)
#plot("figure_06", width: 86%)
#plot("figure_07", width: 86%)
#plot("figure_08", width: 45%)

== Adaptive penalties

The data of Table 2 are published, so here the comparison is direct. Under our reading, one penalty gives the wiggly compromise that the paper describes, and
adaptive penalties follow both the rise and the decline. The modes of $log_10 b$ are #reading("hyperprior, adaptive: mode of log10 b") for the
hyperprior (paper: 2.07) and #reading("mixture, adaptive: mode of log10 b") for the mixture (paper: 2.25), on a grid of step 0.34.
The penalty's posterior median changes smoothly along $x$ (Figure D1), although in a typical draw the largest step between
neighbours is #reading("one draw of the penalty: largest step, in powers of ten") powers of ten.

#pair("figure_09", "figure_10")
#plot("figure_11", width: 88%)
#plot("figure_d1", width: 64%)

= Errata

The numbers in this section come from notebook 05.

== The hyperprior's posterior is often a straight line (§3.1, §4.1) <shelf>

Integrating $delta$ out gives
$ p(tl) prop tl^(nu slash 2 - 1) (b_delta + nu tl slash 2)^(-nu slash 2 - a_delta), $
which falls as $tl^(-1 - a_delta)$. In $log tl$ this is a nearly flat shelf of length $1 slash a_delta = 10^4$. As $tl$ grows, the marginal
likelihood tends to that of a straight line, a positive constant, so only overwhelming evidence for a curve can outweigh the shelf. The line (within 0.01
degrees of freedom) holds #percent("mass on the line: Table 2", places: 1) of the posterior on Table 2, and
#percent("mass on the line: median illustration", places: 1) on a typical illustration data set. Since $a_delta$ sets the shelf's length, it matters after all:
raising it from $10^(-5)$ to $10^(-2)$ changes log MSE by up to #written("nine settings: largest change in log MSE from a_δ = 1e-5 to 0.01") in the study.

A short chain can miss this. Within #parameters.sweeps sweeps, #percent("Table 2: share of chains gone within the paper's length") of our chains on Table 2
passed $tl = 10^8$, and the median wait was #written("Table 2: median sweeps until a chain goes") sweeps. On the illustration
#percent("illustration: share of chains gone within the paper's length") did, which suggests that the authors' code had a guard such as our ridge. A ridge charges
the line for its height, and so removes the shelf.

The adaptive model has the same shelf. Its curve is a local mode, whose weight changes by the evidence for adaptive penalties against
one. Path sampling in $omega$ puts the base-10 log odds on the line at #written("adaptive hyperprior, ω = 0.01: log10 odds on the line") for Table 2 at $omega = 0.01$. The method's own error,
from a coarse path, comes on top. The table of claims marks such cases "a line".

#plot("figure_d2", width: 88%)

== The mixture's conditional for the penalty is wrong (§3.2, §4.2) <mixture>

#block(sticky: true)[Multiply the mixture prior by the prior of $theta$:]
$ p(tl | theta, p) prop sum_m p_m b_m^a thin tl^(a + rho slash 2 - 1) e^(-(b_m + q slash 2) tl). $
Term $m$ is a $#G (a + rho slash 2, b_m + q slash 2)$ density times its integral, so its weight is
$ w_m prop p_m b_m^a (b_m + q slash 2)^(-(a + rho slash 2)). $
The paper has $w_m = p_m$. Its chain therefore picks a component without regard to the curve's roughness. On the illustration it
misses the posterior mean of $log tl$ by #written("printed, u = 1: error in the mean log penalty / posterior sd") posterior standard deviations at $u = 1$, and by
#written("printed, u = 0.001: error in the mean log penalty / posterior sd") at $u = 0.001$. The corrected sampler misses by
#written("corrected: error in the mean log penalty / posterior sd"). At small $u$ the error acts as an occasional jump to a random $b$, which throws the chain back from the line.

In the step for $p$, the identity $p_m "Dir"(p; u) = (u_m slash sum_j u_j) "Dir"(p; u + e_m)$ shows that the ratio of the $u$'s in the paper's $c_m$ is
upside down. With equal $u$ that is harmless. Indeed $p$ then integrates out, and leaves equal weights on the grid.

#plot("figure_d3", width: 64%)

#plot("figure_d4", width: 68%)

== The posterior is improper when the splines can interpolate (§3.4)

With 22 B-splines and 20 points, $B theta = y$ can have a solution. The marginal likelihood then tends to a positive constant as $tau$ grows, and
$integral d tau slash tau$ diverges. We bound the noise below by a negligible fraction of the spread of $y$. This is a formal fault more than a practical one: on the least noisy
sine, the mean mass left on interpolation is #written("sine, sd 0.33: mean mass on interpolation").

== The adaptive prior has a direction, and heavy tails (§4)

Although $E lambda_l = 1$, we have $E log lambda_l = psi(omega) - log omega$, which is about $-1 slash omega$ for small $omega$. The prior thus expects the penalty to fall steeply from each
knot to the next, and reversing $x$ changes the model. On Table 2 it moves the fit by up to #percent("largest gap on reversing x, ω = 0.01 / peak") of the peak at $omega = 0.01$, and
#percent("largest gap on reversing x, ω = 1 / peak") at $omega = 1$. The paper gives no $omega$, but any small value yields much the same curve.

The same drift empties the penalty where there are no data. Given the penalty before it, a difference has a Student-t prior with $2 omega$ degrees of freedom, which has
no variance for $omega <= 1$. Between the last two observations the draws are so heavy-tailed (Figure D5b) that their average and their standard deviation cannot be trusted. Conditional
means and quantile bands can.

#plot("figure_d5", width: 80%)

== Small slips

The MSE of §3.4 averages over 100 points, though the designs have 20 or 50; we average over the design. The prior of $theta$ is printed without
its factor $tl^(rho slash 2)$, which the conditionals do use. Footnote 1's errors for Stirling's formula are right if its "argument" is that of $Gamma(nu slash 2 + 1)$, as in the paper's equation 4,
and we read it so.

= What to use

To follow the paper with one penalty, compute the mixture's posterior exactly (`bp.exact`), and avoid the hyperprior with a tiny $a_delta$. For
new data the library offers `bp.fit`. It keeps the paper's two good ideas, a penalty that is learnt and that varies along $x$, in a model with a proper posterior, no
direction and nothing to tune. Figures D6 and D7 set it beside the paper's models. It is no part of the replication, and the project's documentation measures it against other software.

#plot("figure_d6", width: 78%)
#plot("figure_d7", width: 68%)

= Reproducing this report

In a copy of the repository, `make` runs the notebooks and rebuilds every figure, every table and this PDF. `make verify` recomputes the numbers in a
scratch folder, and compares them with the stored ones. The notebooks are in `notebooks/`:
#artifacts.values().map(entry => entry.notebook).dedup().map(name => raw(name)).join(", ", last: " and ").
We compared our figures with the paper's descriptions and captions, not with its images. We did not test its remarks on speed and ease of use, or its account of other authors' work.

#heading(numbering: none)[Reference]

[1] A. Jullion and P. Lambert. _Robust specification of the roughness penalty prior distribution in spatially adaptive Bayesian P-splines models._
IAP Statistics Network, Technical Report 0559, 2005. This is the version that we replicate. It appeared in print in _Computational Statistics & Data Analysis_ 51
(2007), 2542–2558.

#set page(flipped: true, margin: 1.7cm)
= Every number and claim <claims>

Each measurement has the name that it has in its notebook (Nb; of two, the first gives "as written"). A measurement in *bold* meets the
rule. A dagger (†) marks one within two standard errors of the rule's bound, where another seed could change the verdict. A dash means that the reading plays no part, and "no mode" and "a line" are explained in @reading and @shelf.
On the illustration, measurements are medians over the data sets. A median on the mixture's grid can have an error of zero, when most data sets agree.

#claim-table(statements)

#block(breakable: false)[
  *The entries of Table 1.* Each is a median of posterior modes of $b$, and must come within a factor 2 of the paper's.
  #claim-table(entries)
]
