"""The name of every finding that a report can give."""

FINDING_NAMES = frozenset(
    """
    laterality invasive histology tumor_size_cm grade positive_nodes nodes_examined er_positive pr_positive
    her2_positive t_category n_category neoadjuvant specimen operation diagnosis multifocal extrathyroidal_extension
    variant central_nodes_positive lateral_nodes_positive
    tirads u_score microcalcification central_nodes_suspicious lateral_nodes_suspicious biopsy_recommended
    follow_up_recommended recurrence_suspected size_cm side bethesda thy central_nodes_proven lateral_nodes_proven
    complete preparation_adequate polyps largest_polyp_mm repeat_in_years piecemeal piecemeal_mm interval_provisional
    polyps_small extension_suspected pole nodule_number
    mass aborted adenoma villous high_grade_dysplasia sessile_serrated cancer resection adenomas_min adenomas_max
    sessile_serrated_min sessile_serrated_max hyperplastic_min hyperplastic_max largest_adenoma_mm
    largest_sessile_serrated_mm largest_hyperplastic_mm traditional_serrated serrated_dysplasia
    birads modality activity_gbq iodine_uptake nodule molecular benign_before discordant indeterminate
    uk_score metastasis
    disease_suspected progression suspected_in clear_in
    """.split()  # noqa: SIM905
)
