def test_pfs_has_a_page_and_its_wording_changes_with_no_new_run(example, user, settle):
    user.run()
    user.look("Treatment effect", "Progression-free survival")
    assert "relapse or death" in example.page.view.section.lead
    user.choose("Treatment effect", "report.time_unit", "Months")
    user.type("Treatment effect", "report.relapse_word", "recurrence")
    settle()
    section = example.page.view.section
    assert section.title == "Recurrence-free survival" and " months (95% CI" in section.lead
    assert not example.workspace.state.stale
    assert "recurrences" in user.look("Data").view.section.lead


def test_a_harm_margin_and_a_sweep_are_typed_in(example, user):
    user.type("Data", "survival_sweep", "2025-06-01")
    user.type("Monitoring", "monitoring.harm_margin.margin", "1.3")
    user.type("Monitoring", "monitoring.harm_margin.plausible", "0.8")
    user.run()
    assert "threshold against a 30% rise" in user.look("Monitoring").view.section.lead
    assert "survival sweep of 2025-06-01" in " ".join(example.workspace.state.result.notes)


def test_later_follow_up_has_a_page_with_the_tipping_point(example, user):
    user.look("Treatment effect", "Later follow-up")
    user.choose("Treatment effect", "imputation.tipping_point", "Vary the experimental arm")
    user.run()
    section = example.page.view.section
    assert "With the deaths still to come" in section.lead
    assert section.blocks[-1].title.startswith("Tipping point")


def test_a_harm_margin_s_complaint_stands_at_the_box_that_is_at_fault(example, user):
    def red():
        fields = user.look("Monitoring").options.fields
        return [key.rpartition(".")[2] for key, box in fields.items() if box.property("role") == "mistake"]

    user.type("Monitoring", "monitoring.harm_margin.margin", "1.3")
    assert red() == ["plausible"]
    user.type("Monitoring", "monitoring.harm_margin.plausible", "x")
    assert red() == ["plausible"]
    user.type("Monitoring", "monitoring.harm_margin.plausible", "1.5")
    assert len(red()) == 1 and "missing" not in example.page.stale_notice.message.text()
    user.type("Monitoring", "monitoring.harm_margin.plausible", "0.8")
    assert red() == [] and example.workspace.state.plan.monitoring.harm_margin.margin == 1.3
