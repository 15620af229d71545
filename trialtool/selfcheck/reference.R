# Simulates the self-check's trial, and works out its results without trialtool.
# In this folder, `Rscript reference.R` writes the three simulated-*.csv files and expected.csv.
library(survival)
set.seed(1)

## The trial: gamma frailty, recurrent relapses, and a death hazard that jumps at the first.
n <- 400
patients <- data.frame(
  id = sprintf("S%03d", 1:n), arm = rep(c("Control", "Treated"), n / 2),
  entry_date = as.Date("2018-01-01") + sample(0:1095, n, TRUE), last_contact_date = as.Date(NA),
  death_date = as.Date(NA), age = round(rnorm(n, 60, 8)), stage = sample(c("early", "late"), n, TRUE)
)
relapses <- NULL
for (i in 1:n) {
  u <- rgamma(1, 1.25, 1.25)
  treated <- patients$arm[i] == "Treated"
  days <- 1:sample(1500:2500, 1)
  relapsed <- days > 1 & runif(length(days)) < u * 0.5 * exp(-0.5 * treated) / 365
  hazard <- u * 0.08 * exp(-0.3 * treated + 0.03 * (patients$age[i] - 60) + (cumsum(relapsed) > 0)) / 365
  death <- which(days > 1 & runif(length(days)) < hazard)[1]
  end <- min(death, max(days), na.rm = TRUE)
  patients$last_contact_date[i] <- patients$entry_date[i] + end - 1
  if (!is.na(death)) patients$death_date[i] <- patients$last_contact_date[i]
  dates <- patients$entry_date[i] + which(relapsed & days < end) - 1
  relapses <- rbind(relapses, data.frame(id = rep(patients$id[i], length(dates)), date = dates))
}
write.csv(relapses, "simulated-relapses.csv", row.names = FALSE, quote = FALSE)

expected <- NULL
expect <- function(analysis, source, tolerance, values) {
  expected <<- rbind(expected, data.frame(
    analysis, quantity = names(values), expected = signif(unname(values), 10), tolerance, source
  ))
}
from <- function(package) paste("R package", package, packageVersion(package))

## The cut-off. The day of entry is day 1.
cutoff <- as.Date("2022-12-31")
years <- function(date, entry) (as.numeric(date - entry) + 1) / 365.25
time <- years(pmin(patients$last_contact_date, cutoff), patients$entry_date)
died <- !is.na(patients$death_date) & patients$death_date <= cutoff
relapses <- relapses[relapses$date <= cutoff, ]
who <- match(relapses$id, patients$id)
when <- years(relapses$date, patients$entry_date[who])
count <- tabulate(who, n)
first <- sapply(1:n, function(i) min(when[who == i], Inf))
treated <- patients$arm == "Treated"
stage <- patients$stage
expect("Reading and cut-off", "counts in R", c(0, 0, 0, 1e-6), c(
  "Patients" = n, "Deaths" = sum(died), "Relapses" = length(who), "Years of follow-up" = sum(time)
))

## The observed data
curves <- survfit(Surv(time, died) ~ treated)
at_two <- summary(curves, times = 2)
means <- unname(summary(curves, rmean = 3)$table[, c("rmean", "se(rmean)")])
cox <- coxph(Surv(time, died) ~ treated + strata(stage), control = coxph.control(eps = 1e-11))
logrank <- survdiff(Surv(time, died) ~ treated + strata(stage))
expect("Observed survival", from("survival"), 1e-6, c(
  "Control arm alive at 2 years" = at_two$surv[1], "Control arm alive at 2 years, SE" = at_two$std.err[1],
  "RMST difference to 3 years" = diff(means[, 1]), "RMST difference to 3 years, SE" = sqrt(sum(means[, 2]^2)),
  "Stratified log hazard ratio" = coef(cox)[[1]], "Stratified log hazard ratio, SE" = sqrt(vcov(cox)[1]),
  "Stratified log-rank chi-squared" = logrank$chisq
))

## The joint model. Parameters: 3 relapse terms, 3 death terms, relapse effect, alpha, log theta, 2 baselines.
terms <- cbind(treated, patients$age / 10 - 6, stage == "late")
span <- max(time)
weibull <- function(b) list(
  rate = function(t) exp(b[1] + b[2]) * t^(exp(b[2]) - 1), total = function(t) exp(b[1]) * t^exp(b[2]),
  inverse = function(h) (h / exp(b[1]))^exp(-b[2])
)
edges <- c(0, 0, 0, seq(0, span, length.out = 4), span, span, span)
spline <- function(b) list(
  rate = function(t) drop(splines::splineDesign(edges, t) %*% b),
  total = function(t) drop(
    splines::splineDesign(c(0, edges, span), t, 5) %*% c(0, cumsum(b * diff(edges, 4) / 4))
  )
)
unpack <- function(p, baseline) {
  b <- matrix(p[-(1:9)], ncol = 2)
  m <- list(
    relapse = baseline(b[, 1]), death = baseline(b[, 2]), relapse_risk = exp(drop(terms %*% p[1:3])),
    death_risk = exp(drop(terms %*% p[4:6])), jump = exp(p[7]), alpha = p[8], shape = exp(-p[9])
  )
  before <- m$death$total(pmin(first, time))
  m$relapse_so_far <- m$relapse_risk * m$relapse$total(time)
  m$death_so_far <- m$death_risk * (before + m$jump * (m$death$total(time) - before))
  m
}
grid <- seq(-25, 4, by = 0.2) # of the log frailty, for the trapezium rule
loglik <- function(p, baseline) {
  m <- unpack(p, baseline)
  integrand <- outer(count + m$alpha * died + m$shape, grid) - outer(m$relapse_so_far + m$shape, exp(grid)) -
    outer(m$death_so_far, exp(m$alpha * grid))
  sum(log(m$relapse_risk[who] * m$relapse$rate(when))) +
    sum(log(m$death_risk * m$death$rate(time) * m$jump^(first < time))[died]) +
    sum(log(0.2 * rowSums(exp(integrand))) + m$shape * log(m$shape) - lgamma(m$shape))
}
fit <- function(analysis, objective, baselines, lower = -Inf) {
  scale <- c(rep(1, 9), abs(baselines) / 2 + 0.01)
  p <- nlminb(c(0, 0, 0, 0, 0, 0, 1, 1, 0, baselines), function(p) -objective(p), scale = 1 / scale,
              lower = c(rep(-Inf, 9), rep(lower, length(baselines))))$par
  covariance <- solve(-optimHess(p, objective, control = list(ndeps = 1e-3 * scale)))
  for (newton in 1:3) {
    step <- drop(covariance %*% apply(diag(1e-5, length(p)), 1, function(h) objective(p + h) - objective(p - h))) / 2e-5
    p <- p + step
  }
  stopifnot(max(abs(step)) < 1e-6, p[-(1:9)] > lower)
  se <- sqrt(diag(solve(-optimHess(p, objective, control = list(ndeps = 1e-3 * scale)))))
  expect(analysis, "likelihood written in R, with nlminb", 1e-4, c(
    "Treatment on relapse" = p[1], "Treatment on relapse, SE" = se[1], "Treatment on death" = p[4],
    "Treatment on death, SE" = se[4], "Ten years of age on death" = p[5], "Relapse on death" = p[7],
    "Alpha" = p[8], "Alpha, SE" = se[8], "Theta" = exp(p[9])
  ))
  p
}
estimate <- fit("Joint model, Weibull", function(p) loglik(p, weibull), c(-1, 0.1, -2, 0.1))

roughness <- function(b) { # exact, as the second derivative is linear between knots
  bend <- drop(splines::splineDesign(edges, seq(0, span - 1e-12, length.out = 4), derivs = 2) %*% b)
  sum(bend[-4]^2 + bend[-4] * bend[-1] + bend[-1]^2) * span / 9
}
invisible(fit("Joint model, penalised splines and priors", function(p) {
  at_age_zero <- c(roughness(p[10:15] * exp(-6 * p[2])), roughness(p[16:21] * exp(-6 * p[5])))
  loglik(p, spline) - sum(c(50, 1e6) * at_age_zero) + sum(dnorm(p[7:9], c(0, 1, -0.5), c(10, 2, 1.5), log = TRUE))
}, rep(c(0.4, 0.1), each = 6), lower = 1e-6))

## Prediction from the Weibull fit, for the first living patient with a relapse and the first without.
m <- unpack(estimate, weibull)
posterior <- function(u, i) u^count[i] * exp(-u * m$relapse_so_far[i] - u^m$alpha * m$death_so_far[i]) *
  dgamma(u, m$shape, m$shape)
alive_at <- function(i, end) {
  given <- Vectorize(function(u) {
    death <- function(a, b) u^m$alpha * m$death_risk[i] * (m$death$total(b) - m$death$total(a))
    if (count[i]) return(exp(-m$jump * death(time[i], end)))
    free <- function(t) exp(-death(time[i], t) - u * m$relapse_risk[i] * (m$relapse$total(t) - m$relapse$total(time[i])))
    relapsing <- function(t) free(t) * u * m$relapse_risk[i] * m$relapse$rate(t) * exp(-m$jump * death(t, end))
    free(end) + integrate(relapsing, time[i], end, rel.tol = 1e-9)$value
  })
  integrate(function(u) given(u) * posterior(u, i), 0, 40, rel.tol = 1e-9)$value /
    integrate(posterior, 0, 40, i = i, rel.tol = 1e-9)$value
}
horizon <- 4.5
waiting <- which(!died & time < horizon)
chosen <- c(waiting[count[waiting] > 0][1], waiting[count[waiting] == 0][1])
expect("Prediction", "R's integrate", 1e-5, setNames(
  sapply(chosen, alive_at, horizon), paste(patients$id[chosen], "alive at 4.5 years")
))

## Their risks in the year after the cut-off, with limits by the delta method on the log cumulative hazard.
log_hazard <- function(p, i) {
  m <<- unpack(p, weibull)
  today <- years(cutoff, patients$entry_date[i])
  log(log(alive_at(i, today) / alive_at(i, today + 1)))
}
information <- -optimHess(estimate, loglik, baseline = weibull)
for (i in chosen) {
  slope <- apply(diag(1e-3, 13), 1, function(h) log_hazard(estimate + h, i) - log_hazard(estimate - h, i)) / 2e-3
  margin <- qnorm(0.975) * sqrt(sum(slope * solve(information, slope)))
  expect("Risk from today", "R's integrate and optimHess", 1e-4, setNames(
    1 - exp(-exp(log_hazard(estimate, i) + c(0, -margin, margin))), paste0(patients$id[i], c("", ", lower", ", upper"))
  ))
}
m <- unpack(estimate, weibull)

## Imputation at the Weibull fit. trialtool draws 1,000 data sets: the tolerance is 4 Monte Carlo errors.
sets <- 4000
deaths <- sapply(waiting, function(i) {
  fine <- exp(seq(-15, 4, by = 0.001))
  u <- sample(fine, sets, TRUE, fine * posterior(fine, i))
  death_in <- function(start, risk) m$death$inverse(m$death$total(start) + rexp(sets) / (u^m$alpha * risk))
  relapse <- m$relapse$inverse(m$relapse$total(time[i]) + rexp(sets) / (u * m$relapse_risk[i]))
  if (count[i]) relapse[] <- time[i]
  unrelapsed <- death_in(time[i], m$death_risk[i])
  ifelse(unrelapsed < relapse, unrelapsed, death_in(relapse, m$death_risk[i] * m$jump))
})
completed <- apply(deaths, 1, function(drawn) {
  full <- replace(time, waiting, drawn)
  event <- replace(died, waiting, TRUE) & full <= horizon
  c(coef(coxph(Surv(pmin(full, horizon), event) ~ treated + strata(stage)))[[1]], sum(event))
})
expect("Imputation", "4,000 data sets drawn in R", signif(4 * apply(completed, 1, sd) * sqrt(1 / 1000 + 1 / sets), 2), c(
  "Log hazard ratio" = mean(completed[1, ]), "Deaths, observed and imputed" = mean(completed[2, ])
))

## The illness-death model, with first relapses only. Each transition is a Poisson regression on split follow-up,
## with a baseline and an arm's effect for each piece, and the prior as a penalty.
relapsed <- is.finite(first)
before <- pmin(first, time)
shift <- median(time[died]) / 10
centre <- mean(log(first[relapsed] + shift))
transition <- function(rows, years, event, covariates, prior_sd, bends) {
  middle <- if (sum(event) >= 5) median(years[event]) else median(time[died])
  starts <- c(0, middle * 2^(-6:10 / 2)) * (1 - 1e-9)
  split <- survSplit(Surv(years, event) ~ ., data.frame(years, event, row = rows), cut = starts[-1], episode = "piece")
  pieces <- diag(18)[split$piece, ]
  X <- cbind(pieces, pieces * (treated[split$row] - mean(treated)), covariates[split$row, , drop = FALSE])
  from_median <- outer(1:18, 1:17, function(piece, step) (step < piece) - (step < 8))
  covariance <- diag(c(rep(0, 36), prior_sd^2))
  covariance[1:18, 1:18] <- 2^2 + from_median %*% toeplitz(0.97^(0:16)) %*% t(from_median)
  covariance[19:36, 19:36] <- 1 + 0.165^2 * tcrossprod(from_median)
  level <- log((sum(event) + 0.5) / (sum(years) + middle / 2)) - bends * cumsum(pmin(pmax(1:18 - 8, 0) / 10, 0.7))
  prior_mean <- c(level, rep(0, ncol(X) - 18))
  known <- log(split$years - split$tstart) + drop(X %*% prior_mean)
  fitted <- mgcv::gam(split$event ~ X - 1 + offset(known), family = poisson,
                      paraPen = list(X = list(solve(covariance), sp = 1)), control = list(epsilon = 1e-12))
  V <- unname(fitted$Vp)
  cells <- X[, 1:36]
  skew <- c(crossprod(cells, fitted(fitted) * rowSums(cells %*% V[1:36, 1:36] * cells)), rep(0, length(prior_sd)))
  mode <- unname(coef(fitted)) + prior_mean
  list(starts = starts, mode = mode, mean = mode - drop(V %*% skew) / 2, V = V)
}
illness_death <- function(covariates, prior_sd) list(
  transition(1:n, before, relapsed, covariates, prior_sd, TRUE),
  transition(1:n, before, died & !relapsed, covariates, prior_sd, FALSE),
  transition(which(relapsed), (time - first)[relapsed], died[relapsed],
             cbind(covariates, log(before + shift) - centre), c(prior_sd, 0.5), TRUE)
)
age <- patients$age - mean(patients$age)
late <- (stage == "late") - mean(stage == "late")
fits <- illness_death(cbind(age / 10, late), 0.5 / sqrt(c(mean((age / 10)^2), mean(late^2))))
with_se <- function(name, f, k) setNames(c(f$mode[k], sqrt(f$V[k, k])), paste0(name, c("", ", SE")))
expect("Illness-death model", from("mgcv"), 1e-5, c(
  with_se("Treatment on relapse", fits[[1]], 26), with_se("Treatment on death before relapse", fits[[2]], 26),
  with_se("Treatment on death after relapse", fits[[3]], 26), with_se("Log time to relapse", fits[[3]], 39),
  "Ten years of age on death after relapse" = fits[[3]]$mode[37], "Late stage on relapse" = fits[[1]]$mode[38]
))

## Its default analysis: no covariates, normal draws, Rubin's rules. trialtool draws at least 200 data sets.
set.seed(2)
fits <- illness_death(matrix(0, n, 0), numeric(0))
longest <- max(time)
living <- which(!died & time < longest)
next_event <- function(f, b, who, start, risk = 1) { # the earliest of one exponential wait in each piece
  rates <- risk * exp(outer(rep(1, length(who)), b[1:18]) + outer(treated[who] - mean(treated), b[19:36]))
  at <- outer(start, f$starts, pmax) + rexp(length(rates)) / rates
  at[sweep(at, 2, c(f$starts[-1], Inf), ">")] <- Inf
  apply(at, 1, min)
}
draw_deaths <- function(living) {
  b <- lapply(fits, function(f) MASS::mvrnorm(1, f$mean, f$V))
  relapse <- ifelse(relapsed[living], first[living], next_event(fits[[1]], b[[1]], living, time[living]))
  unrelapsed <- ifelse(relapsed[living], Inf, next_event(fits[[2]], b[[2]], living, time[living]))
  risk <- exp(b[[3]][37] * (log(relapse + shift) - centre))
  after <- relapse + next_event(fits[[3]], b[[3]], living, pmax(time[living] - relapse, 0), risk)
  replace(time, living, ifelse(unrelapsed < relapse, unrelapsed, after))
}
drawn <- replicate(2000, {
  full <- draw_deaths(living)
  event <- replace(died, living, TRUE) & full <= longest
  each <- coxph(Surv(pmin(full, longest), event) ~ treated)
  c(coef(each)[[1]], sum(event), vcov(each)[1])
})
between <- var(drawn[1, ])
se <- sqrt(mean(drawn[3, ]) + (1 + 1 / 200) * between)
errors <- c(apply(drawn[1:2, ], 1, sd), between / (sqrt(2) * se)) * sqrt(1 / 200 + 1 / 2000)
expect("Default analysis, first relapses", "2,000 data sets drawn in R", signif(4 * errors, 2), c(
  "Log hazard ratio" = mean(drawn[1, ]), "Deaths, observed and imputed" = mean(drawn[2, ]), "Log hazard ratio, SE" = se
))

## The priors and normal draws of the frailty model's default move the means little.
expect("Imputation with normal draws", "4,000 data sets drawn in R", c(0.04, 4), c(
  "Log hazard ratio" = mean(completed[1, ]), "Deaths, observed and imputed" = mean(completed[2, ])
))
spread <- with(expected, expected[grepl("splines", analysis) & quantity == "Treatment on death, SE"])
expect("Imputation with normal draws", "likelihood written in R, with nlminb",
       signif(4 * spread / sqrt(2 * 2000), 2), c("Treatment on death, SD of its draws" = spread))

## So does refitting it for each data set.
expect("Imputation with refits", "4,000 data sets drawn in R", c(0.04, 4), c(
  "Log hazard ratio" = mean(completed[1, ]), "Deaths, observed and imputed" = mean(completed[2, ])
))

pooled <- mice::pool.scalar(c(-0.31, -0.22, -0.40, -0.28, -0.35), c(0.020, 0.022, 0.019, 0.021, 0.020))
expect("Rubin's rules", from("mice"), 1e-6, c(
  "Estimate" = pooled$qbar, "SE" = sqrt(pooled$t), "Degrees of freedom" = pooled$df, "Missing information" = pooled$fmi
))

## Monitoring: an earlier look at 60 deaths, and a target of 250.
spending <- function(events, ...) rpact::getDesignGroupSequential(informationRates = events / max(events), ...)
design <- spending(c(60, sum(died), 250), typeOfDesign = "asOF")
expect("O'Brien-Fleming spending", from("rpact"), 1e-4, setNames(
  design$criticalValues, c("Earlier boundary", "Present boundary", "Final boundary")
))

## The forecast from that illness-death model, to 160 deaths, with no dropout. trialtool makes 1,000 draws of the parameters.
set.seed(4)
since_entry <- years(cutoff, patients$entry_date)
futures <- replicate(4000, {
  full <- draw_deaths(which(!died))
  wait <- sort(full - since_entry)[160]
  final <- Surv(pmin(full, since_entry + wait), full - since_entry <= wait)
  test <- survdiff(final ~ treated)
  c(365.25 * wait, (test$exp[2] - test$obs[2]) / sqrt(test$var[2, 2]), coef(coxph(final ~ treated))[[1]])
})
boundary <- spending(c(60, sum(died), 160), typeOfDesign = "asOF")$criticalValues[3]
forecast <- function(futures) c(
  setNames(quantile(futures[1, ], c(0.5, 0.05, 0.95)), paste0("Days to the target", c("", ", lower", ", upper"))),
  "Chance of success" = mean(futures[2, ] >= boundary),
  setNames(exp(quantile(futures[3, ], c(0.5, 0.05, 0.95))), paste0("Final hazard ratio", c("", ", lower", ", upper")))
)
errors <- apply(replicate(200, forecast(futures[, sample(4000, replace = TRUE)])), 1, sd) * sqrt(1 + 4000 / 1000)
expect("Forecast", "4,000 futures drawn in R", signif(4 * errors, 2), forecast(futures))

## Progression-free survival, and both endpoints' medians and milestone rates
progression <- coxph(Surv(before, relapsed | died) ~ treated + strata(stage), control = coxph.control(eps = 1e-11))
progression_test <- survdiff(Surv(before, relapsed | died) ~ treated + strata(stage))
expect("Progression-free survival", from("survival"), 1e-6, c(
  "Events" = progression$nevent, "Stratified log hazard ratio" = coef(progression)[[1]],
  "Stratified log hazard ratio, SE" = sqrt(vcov(progression)[1]), "Stratified log-rank chi-squared" = progression_test$chisq,
  "Proportional hazards, p" = cox.zph(progression, transform = "identity")$table[1, "p"]
))
with_limits <- function(name, values) setNames(unlist(values), paste0(name, c("", ", lower", ", upper")))
free <- survfit(Surv(before, relapsed | died) ~ 1, subset = !treated, conf.type = "log-log")
alive <- survfit(Surv(time, died) ~ 1, subset = treated, conf.type = "log-log")
expect("Medians and milestones", from("survival"), 1e-6, c(
  with_limits("Control arm's median PFS", quantile(free, 0.5)),
  with_limits("Treated arm alive at 3 years", summary(alive, times = 3)[c("surv", "lower", "upper")])
))

## The augmented test, with age as its covariate. Each patient's part in the score is Cox's score residual, unsigned.
score_at <- function(log_hr) {
  model <- coxph(Surv(time, died) ~ treated + strata(stage), ties = "breslow", init = log_hr, iter.max = 0)
  parts <- residuals(model, "score")
  list(u = sum(parts), v = 1 / model$var[1], parts = ifelse(treated, parts, -parts))
}
root <- function(value) uniroot(function(b) score_at(b)$u - value, c(-2, 2), tol = 1e-12)$root
by_arm <- function(parts, v) { # Ye, Shao and Yi (2024)
  slope <- function(own) coef(lm(parts ~ age + stage, subset = own))[["age"]]
  about_mean <- age - ave(age, stage)
  chance <- slope(treated) * sum(about_mean[treated]) - slope(!treated) * sum(about_mean[!treated])
  removed <- mean(treated) * mean(!treated) * (slope(treated) + slope(!treated))^2 * sum(ave(age, stage, FUN = var))
  list(chance = chance, test_variance = v - removed, variance = v - removed)
}
with_relapses <- function(parts, v) { # as docs/augmented.md has it, one censoring time at a time
  arm <- treated - ave(treated, stage)
  outcome <- parts / abs(arm)
  regress <- function(terms) lm(outcome ~ 0 + residuals(lm(terms ~ stage)))
  risk <- fitted(regress(age))
  terms <- matrix(0, n, 3)
  for (i in which(!died & !duplicated(data.frame(time, died, stage, treated)))) {
    w <- sum(stage == stage[i] & died & time > time[i]) / sum(stage == stage[i] & time >= time[i])
    at_risk <- stage == stage[i] & treated == treated[i] & time >= time[i]
    leaves <- at_risk & !died & time == time[i]
    martingale <- leaves - at_risk * sum(leaves) / sum(at_risk)
    share <- mean(first[at_risk] < time[i])
    terms <- terms + cbind(
      sqrt(w) * ((first < time[i]) - share) * martingale, w * (risk - mean(risk[at_risk])) * martingale,
      leaves * sqrt(w) * share * (1 - share)
    )
  }
  whole <- regress(cbind(age, terms[, 1] - sum(terms[, 1]) / sum(terms[, 3]) * terms[, 3], terms[, 2]))
  left <- arm * residuals(whole)
  list(chance = sum(arm * fitted(whole)), test_variance = v * sum(left^2) / sum(parts^2),
       variance = v * sum((left / (1 - hatvalues(whole)))^2) / sum(parts^2))
}
augmented <- function(name, adjust) {
  null <- score_at(0)
  test <- adjust(null$parts, logrank$var[1, 1])
  plain <- score_at(root(0))
  adjustment <- adjust(plain$parts, plain$v)
  log_hr <- root(adjustment$chance)
  information <- score_at(log_hr)$v
  setNames(
    c(-(null$u - test$chance) / sqrt(test$test_variance), adjust(null$parts, null$v)$variance / null$v, log_hr,
      sqrt(information - plain$v + adjustment$variance) / information),
    paste0(name, c(", z", ", variance ratio", ", log hazard ratio", ", SE"))
  )
}
expect("Augmented test", "its formulas written in R, on coxph's residuals", 1e-6, c(
  augmented("With a covariate", by_arm), augmented("With relapses too", with_relapses)
))

## Other boundaries, for a design with looks at 120, 260 and 400 deaths
looks <- c(120, 260, 400)
usual <- spending(looks, typeOfDesign = "asOF")
margin <- rpact::getPowerSurvival(
  usual, hazardRatio = 1, thetaH0 = 1.3, maxNumberOfEvents = 400, maxNumberOfSubjects = 1000, directionUpper = FALSE
)
fixed <- spending(looks, typeOfDesign = "WT", deltaWT = 0.25) # its z are typed into the plan
stopifnot(abs(fixed$criticalValues - c(2.807430, 2.313987, 2.077730)) < 1e-6)
futile_z <- uniroot(function(z) {
  so_far <- rpact::getDataset(overallEvents = 120, overallLogRanks = z, overallAllocationRatios = 1)
  ahead <- rpact::getConditionalPower(rpact::getStageResults(usual, so_far), nPlanned = c(140, 140), thetaH1 = 1 / 0.72)
  ahead$conditionalPower[3] - 0.2
}, c(-4, 3), tol = 1e-9)$root
expect("Other boundaries", from("rpact"), 1e-4, c(
  "Haybittle-Peto, final z" = spending(looks, typeOfDesign = "HP")$criticalValues[3],
  "Fixed z, alpha spent by look 2, in percent" = 100 * fixed$alphaSpent[2],
  "No test at look 1, z at look 2" =
    spending(looks, typeOfDesign = "asUser", userAlphaSpending = c(0, usual$alphaSpent[2:3]))$criticalValues[2],
  "Harm, z at look 2" = -spending(looks, typeOfDesign = "asP", alpha = 0.1)$criticalValues[2],
  "Futility by conditional power, z at look 1" = futile_z,
  "Non-inferiority, hazard ratio at look 2" = margin$criticalValuesEffectScale[2],
  "Non-inferiority, power" = margin$overallReject
))

## A charter that gives PFS 0.02 of the alpha. It crosses at its second look, and passes that on to survival.
## rpact takes a higher z to be a higher ratio, and the z of an earlier look plays no part.
so_far <- function(events, test) rpact::getDataset(
  overallEvents = events, overallLogRanks = c(0, sqrt(test$chisq)), overallAllocationRatios = c(1, 1)
)
pfs_design <- spending(c(100, progression$nevent, 300), typeOfDesign = "asOF", alpha = 0.02)
pfs_data <- so_far(c(100, progression$nevent), progression_test)
stopped <- rpact::getFinalConfidenceInterval(pfs_design, pfs_data)
deaths <- c(60, sum(died), 250)
repeated <- exp(coef(cox)[[1]] + c(-1, 1) * design$criticalValues[2] * sqrt(vcov(cox)[1]))
expect("Alpha shared with PFS", from("rpact"), 1e-4, c(
  "PFS boundary" = pfs_design$criticalValues[2],
  "Survival's own boundary" = spending(deaths, typeOfDesign = "asOF", alpha = 0.005)$criticalValues[2],
  "Survival's boundary with alpha passed" = design$criticalValues[2],
  "Repeated interval, lower" = repeated[1], "Repeated interval, upper" = repeated[2],
  "Conditional power at a ratio of 0.72" = rpact::getConditionalPower(
    rpact::getStageResults(design, so_far(deaths[1:2], logrank)), nPlanned = 250 - sum(died), thetaH1 = 1 / 0.72
  )$conditionalPower[3]
))
expect("After stopping", from("rpact"), 1e-4, c(
  "Stage-wise p, in percent" = 100 * rpact::getFinalPValue(rpact::getStageResults(pfs_design, pfs_data))$pFinal,
  with_limits("Median-unbiased hazard ratio", 1 / c(stopped$medianUnbiased, rev(stopped$finalConfidenceInterval)))
))

## Ruling out a hazard ratio of 1.3, where 0.8 is plausible
information <- deaths / 4
interim <- log(0.8) + qnorm(0.9) / sqrt(information[2])
final <- log(1.3) - qnorm(0.975) / sqrt(information[3])
expect("Harm margin", "the formulas of Fleming, Hampson et al. (2024), written in R", 1e-6, c(
  "Present threshold" = exp(interim), "Final threshold" = exp(final),
  "False-positive chance" = pnorm(interim, log(1.3), 1 / sqrt(information[2])),
  "Chance of meeting the final threshold" = pnorm(final, coef(cox)[[1]], sqrt(1 / information[2] - 1 / information[3]))
))

## The charter's simulation. trialtool draws 4,000 trials: the tolerance is 4 Monte Carlo errors.
trials <- 40000
simulated <- rpact::getSimulationSurvival(
  spending(c(80, 160), typeOfDesign = "asOF", futilityBounds = 0, bindingFutility = FALSE), plannedEvents = c(80, 160),
  lambda2 = 0.2, hazardRatio = 0.7, maxNumberOfSubjects = 400, accrualTime = c(0, 3), directionUpper = FALSE,
  maxNumberOfIterations = trials, seed = 1
)
each <- rpact::getData(simulated)
last <- each[!duplicated(each$iterationNumber, fromLast = TRUE), ]
outcomes <- cbind(
  "Power" = last$rejectPerStage, "Stops early for efficacy" = last$rejectPerStage * (last$stageNumber == 1),
  "Stops for futility" = (1 - last$rejectPerStage) * (last$stageNumber == 1),
  "Expected deaths" = c(80, 160)[last$stageNumber], "Expected years" = last$analysisTime
)
expect("Simulation of a charter", paste("40,000 trials from", from("rpact")),
       signif(4 * apply(outcomes, 2, sd) * sqrt(1 / 4000 + 1 / trials), 2), colMeans(outcomes))

## Safety. Some events come before the first dose, over 30 days after the last, or after the cut-off.
set.seed(3)
patients$first_dose_date <- pmin(patients$entry_date + sample(0:14, n, TRUE), patients$last_contact_date)
patients$last_dose_date <- pmin(patients$first_dose_date + sample(200:1200, n, TRUE), patients$last_contact_date)
patients$first_dose_date[1:6 * 7] <- patients$last_dose_date[1:6 * 7] <- NA
had <- sort(sample(n, 300, TRUE, 1 + treated))
events <- data.frame(
  id = patients$id[had], preferred_term = sample(c("Nausea", "Rash", "Fatigue"), 300, TRUE, 3:1),
  onset_date = pmin(patients$entry_date[had] + round(rexp(300, 1 / 400)), patients$last_contact_date[had]),
  grade = sample(4, 300, TRUE, 4:1), serious = sample(c("yes", "no"), 300, TRUE, c(1, 4))
)
write.csv(patients, "simulated-patients.csv", row.names = FALSE, quote = FALSE, na = "")
write.csv(events, "simulated-adverse-events.csv", row.names = FALSE, quote = FALSE)
dosed <- !is.na(patients$first_dose_date)
emergent <- with(events, dosed[had] & onset_date >= patients$first_dose_date[had] &
                   onset_date <= pmin(patients$last_dose_date[had] + 30, cutoff))
patients_with <- function(kind, arm = treated) length(unique(had[emergent & kind & arm[had]]))
exposure <- years(pmin(patients$last_dose_date, cutoff), patients$first_dose_date)
expect("Safety, treated arm", "counts in R", c(0, 0, 0, 0, 0, 1e-6), c(
  "Patients dosed" = sum(dosed & treated), "With any event" = patients_with(TRUE),
  "With a serious event" = patients_with(events$serious == "yes"), "With grade 3 or more" = patients_with(events$grade >= 3),
  "Events" = sum(emergent & treated[had]), "Years of exposure" = sum(exposure[dosed & treated])
))
cases <- c(patients_with(events$preferred_term == "Nausea"), patients_with(events$preferred_term == "Nausea", !treated))
sizes <- c(sum(dosed & treated), sum(dosed & !treated))
difference <- -diff(cases / sizes)
score_z <- function(d) { # Miettinen and Nurminen's, at the likeliest risks that differ by d
  slope <- function(q) sum(cases / c(q + d, q) - (sizes - cases) / (1 - c(q + d, q)))
  q <- uniroot(slope, c(max(0, -d), min(1, 1 - d)) + c(1e-9, -1e-9), tol = 1e-13)$root + c(d, 0)
  (difference - d) / sqrt(sum(q * (1 - q) / sizes) * sum(sizes) / (sum(sizes) - 1))
}
limits <- sapply(qnorm(c(0.975, 0.025)), function(z) uniroot(function(d) score_z(d) - z, c(-0.5, 0.5), tol = 1e-12)$root)
landmark <- max(Filter(function(year) all(tapply(time >= year, treated, mean) >= 0.2), 1:5))
by_then <- summary(curves, times = landmark)
expect("Benefit and harm", "the score interval solved in R, and survfit", 1e-6, c(
  with_limits("Risk difference for nausea", c(difference, limits)),
  with_limits("Risk difference for death", -diff(by_then$surv) + c(0, -1, 1) * qnorm(0.975) * sqrt(sum(by_then$std.err^2)))
))

## What the closed PDF must print
expect("Writing a PDF", from("survival"), 0, with_limits("Printed hazard ratio", round(exp(c(coef(cox)[[1]], confint(cox))), 2)))
write.csv(expected, "expected.csv", row.names = FALSE)
