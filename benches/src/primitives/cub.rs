//! Compiles and runs `cub.cu`, where there is a CUDA compiler.

use super::{Problem, Schedule, Task};
use anyhow::{Result, ensure};
use std::process::{Child, Command, Stdio};
use std::{fs, io::ErrorKind::NotFound};

pub struct Program {
    folder: tempfile::TempDir,
    /// An idle CUDA context. The driver keeps the GPU's clock up while there is one, so the Vulkan
    /// contenders get the clock that CUB gets.
    idler: Child,
}

impl Drop for Program {
    fn drop(&mut self) {
        // This closes its input first.
        let _ = self.idler.wait();
    }
}

impl Program {
    pub fn compile() -> Result<Option<Self>> {
        let folder = tempfile::tempdir()?;
        fs::write(folder.path().join("cub.cu"), include_str!("cub.cu"))?;
        let arguments = ["-O3", "-std=c++17", "-arch=native", "-o", "cub", "cub.cu"];
        match Command::new("nvcc").args(arguments).current_dir(&folder).status() {
            Err(error) if error.kind() == NotFound => {
                println!("\nthere is no nvcc, so CUB is left out");
                Ok(None)
            }
            status => {
                ensure!(status?.success(), "nvcc could not compile cub.cu");
                let idler =
                    Command::new(folder.path().join("cub")).stdin(Stdio::piped()).spawn()?;
                Ok(Some(Program { folder, idler }))
            }
        }
    }

    /// µs for one run.
    pub fn time(&self, task: Task, problem: &Problem, schedule: Schedule) -> Result<f64> {
        let folder = self.folder.path();
        fs::write(folder.join("keys"), bytemuck::cast_slice(&problem.keys))?;
        let numbers = [problem.keys.len(), schedule.runs as usize, schedule.batches];
        let output = Command::new(folder.join("cub"))
            .arg(task.to_string())
            .args(numbers.map(|number| number.to_string()))
            .current_dir(folder)
            .output()?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

        let read = |index: usize| {
            Ok(bytemuck::pod_collect_to_vec(&fs::read(folder.join(index.to_string()))?))
        };
        let results = (0..problem.answers(task).len()).map(read).collect::<Result<Vec<_>>>()?;
        problem.check(task, &results)?;
        Ok(String::from_utf8(output.stdout)?.trim().parse()?)
    }
}
