from fsrepro.papers.ga import protocol, published

PUBLISHED_RUNS = published.build_run_table()


def test_published_percentages_match_their_rows():
    columns = [column for column in published.COLUMNS if column.startswith("percent")]
    errors = (published.add_percentages(PUBLISHED_RUNS)[columns] - PUBLISHED_RUNS[columns]).abs()
    assert errors.notna().all(axis=None)
    assert errors.max(axis=None) < 0.01  # One unit in the last printed digit.


def test_published_counts_imply_offspring_fraction_of_nine_tenths():
    population = PUBLISHED_RUNS["dataset"].map(protocol.POPULATION)
    assert len(PUBLISHED_RUNS) == 24
    assert (
        10 * PUBLISHED_RUNS["generated"] == (20 + 9 * PUBLISHED_RUNS["generations"]) * population
    ).all()


def test_run_table_marks_only_missing_cells_as_derived():
    heart = PUBLISHED_RUNS[PUBLISHED_RUNS["dataset"] == "heart"].set_index("experiment")
    assert heart["derived"].map(len).tolist() == [0, 0, 0, 2, 3, 0]
    assert heart.loc[5, list(heart.loc[5, "derived"])].tolist() == [39.80, 99.56, 69.23]
