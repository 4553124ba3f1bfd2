pub fn run(_: &mut crate::measure::Bench, _: &crate::device::Device) -> anyhow::Result<()> {
    anyhow::bail!("not built")
}
