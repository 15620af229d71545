# Simulates reference_cohort.csv and writes reference_values.csv. R 4, survival 3.5-3, pec 2022.05.04.
# Times are in coarse steps, so that deaths, censorings and scores all have ties.
suppressMessages({library(survival); library(pec)})
set.seed(7)
n <- 240
d <- data.frame(centre = sample(0:7, n, TRUE), x = round(rnorm(n), 1), z = rbinom(n, 1, 0.4))
u <- rgamma(8, 2, 2)[d$centre + 1]
d$relapse <- ceiling(rexp(n, 0.4 * exp(0.5 * d$x)) * 16) / 16
death <- rexp(n, 0.2 * u * exp(0.6 * d$x - 0.5 * d$z + (d$relapse < 1)))
censor <- runif(n, 0.5, 7)
d$time <- ceiling(pmin(death, censor) * 8) / 8
d$died <- as.integer(death <= censor)
d$relapse[d$relapse >= d$time] <- Inf
write.csv(d, "reference_cohort.csv", row.names = FALSE, quote = FALSE)

out <- list()
ends <- c(1.5, 2, 2.5, 3)
plain <- coxph(Surv(time, died) ~ x + z, d)
at_risk <- transform(subset(d, time > 1), relapses = as.integer(relapse <= 1))
landmark <- coxph(Surv(pmin(time, 3), died * (time <= 3)) ~ x + z + relapses, at_risk)
curve <- function(fit, times) t(summary(survfit(fit, at_risk, ctype = 1), times = times)$surv)
survival <- list(landmark = curve(landmark, ends), cox = curve(plain, ends) / drop(curve(plain, 1)))
error <- pec(lapply(survival, function(s) cbind(1, s)), Surv(time, died) ~ 1, at_risk,
             times = c(0, ends), exact = FALSE, cens.model = "marginal", verbose = FALSE)$AppErr
out$brier_kaplan_meier <- error$Reference[-1]
out$brier_landmark <- error$landmark[-1]
out$brier_cox <- error$cox[-1]
out$landmark_risk <- 1 - survival$landmark[1:5, 4]
out$cox_risk <- 1 - survival$cox[1:5, 4]

d$score <- (d$x * 10 - 5 * d$z) / 16
out$harrell <- concordance(Surv(time, died) ~ score, d, reverse = TRUE)$concordance
out$uno <- concordance(Surv(time, died) ~ score, d, reverse = TRUE, timewt = "n/G2", ymax = 4)$concordance
out$harrell_se <- sqrt(concordance(Surv(time, died) ~ score, d, reverse = TRUE)$var)

low <- summary(survfit(Surv(time, died) ~ 1, subset(at_risk, z == 0), conf.type = "log-log"), times = 3)
out$observed_where_z_is_0 <- 1 - c(low$surv, low$upper, low$lower)

shared <- coxph(Surv(time, died) ~ x + z + frailty(centre, distribution = "gamma", eps = 1e-9), d)
out$shared_theta <- shared$history[[1]]$theta
out$shared_terms <- coef(shared)
out$shared_frailty <- exp(shared$frail)
write.csv(stack(out)[2:1], "reference_values.csv", row.names = FALSE, quote = FALSE)
