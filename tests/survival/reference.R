# Writes reference.csv: Rscript reference.R. The data are arithmetic, and test_against_r.py makes the same.
library(survival)
trial <- function(n, k) {
  row <- 1:n
  data.frame(
    time = 1 + (row * (7 + k)) %% 23 + row %% 2 * (row %% 5), died = (row * 5 + k) %% 11 >= k %% 7,
    arm = row %% 2, site = (row %/% 3) %% 3, age = 40 + (row * 11) %% 37 + 5 * (row %% 2)
  )
}
zph <- function(formula, d) tryCatch(
  cox.zph(coxph(formula, d), transform = "identity")$table["arm", "p"],
  warning = function(infinite_coefficient) NA
)
rows <- NULL
for (n in c(16, 30, 200)) for (k in 0:13) {
  d <- trial(n, k)
  curve <- survfit(Surv(time, died) ~ 1, d, conf.type = "log-log")
  half <- summary(curve)$table
  at <- summary(curve, times = 9)
  rows <- rbind(rows, data.frame(
    n, k, median = half["median"], lower = half["0.95LCL"], upper = half["0.95UCL"],
    rate = at$surv, rate_lower = at$lower, rate_upper = at$upper,
    plain = zph(Surv(time, died) ~ arm, d),
    adjusted = if (n > 16) zph(Surv(time, died) ~ arm + age + strata(site), d) else NA
  ))
}
write.csv(signif(rows, 10), "reference.csv", row.names = FALSE)
