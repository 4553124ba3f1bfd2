//! Creates pipelines through the disk cache, and counts them.

use super::Gpu;
use crate::shader::fingerprint;
use std::sync::atomic::Ordering::Relaxed;

impl Gpu {
    /// Creates a pipeline. With a disk cache, `create` gets what the driver saved for this key, which
    /// may be nothing, and returns what it would save now.
    pub(super) fn create_pipeline<T, E>(
        &self,
        key: impl std::hash::Hash,
        create: impl FnOnce(Option<&[u8]>) -> Result<(T, Option<Vec<u8>>), E>,
    ) -> Result<T, E> {
        let info = &self.info;
        let key = || {
            fingerprint((
                key,
                env!("CARGO_PKG_VERSION"),
                (info.vendor, info.device),
                (&info.driver, &info.driver_info),
                self.caps.features,
            ))
        };
        let disk = self.disk_cache.as_ref().map(|disk| (disk, key()));
        let saved = disk.map(|(disk, key)| disk.load(key).unwrap_or_default());
        let (pipeline, data) = create(saved.as_deref())?;
        self.totals.pipelines.fetch_add(1, Relaxed);
        if saved.as_ref().is_some_and(|saved| !saved.is_empty()) {
            self.totals.pipelines_from_disk.fetch_add(1, Relaxed);
        }
        if let Some(((disk, key), data)) =
            disk.zip(data).filter(|(_, data)| saved.is_some_and(|it| it.len() != data.len()))
        {
            disk.store(key, &data);
        }
        Ok(pipeline)
    }
}
