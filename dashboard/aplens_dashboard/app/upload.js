// Gathers what is dropped or chosen, as a list of [path, file] for each thing, and sends it in one request.

const READ_AT_ONCE = 64;
const SMALL_BYTES = 2 ** 20;

const called = (method) => new Promise((resolve, reject) => method(resolve, reject));

class DropZone {
  constructor(root) {
    Object.assign(this, { root, status: root.querySelector(".ap-drop-status"), queue: Promise.resolve(), pending: 0 });
    root.addEventListener("change", ({ target }) => {
      const files = [...target.files].map((file) => [file.webkitRelativePath || file.name, file]);
      target.value = ""; // so that the same file can be chosen again
      if (files.length) this.add(() => (target.webkitdirectory ? [files] : files.map((file) => [file])));
    });

    // The whole window takes a drop, since the browser would otherwise leave the page for the file.
    const listen = (type, listener) => window.addEventListener(type, listener, { capture: true, signal: this.open.signal });
    this.open = new AbortController();
    listen("dragover", (event) => (event.preventDefault(), root.classList.add("over")));
    listen("dragleave", () => root.classList.remove("over"));
    listen("drop", (event) => this.onDrop(event));
    // After the first click of a double click, another row's button may have moved under the pointer.
    listen("click", (event) => event.detail > 1 && event.target.closest(".stButton, .stButtonGroup") && event.stopPropagation());
  }

  onDrop(event) {
    event.preventDefault();
    this.root.classList.remove("over");
    const dropped = [...event.dataTransfer.items].filter(({ kind }) => kind === "file").map((item) => item.webkitGetAsEntry() ?? item.getAsFile());
    if (dropped.length) this.add(() => Promise.all(dropped.map((entry) => this.filesIn(entry, entry.name, []))));
  }

  async filesIn(entry, path, found) {
    if (found.length > this.data.mostFiles) throw new Error(this.data.tooMany);
    if (entry.isDirectory) {
      const reader = entry.createReader();
      for (let batch; (batch = await called(reader.readEntries.bind(reader))).length; )
        await Promise.all(batch.map((child) => this.filesIn(child, `${path}/${child.name}`, found)));
    } else found.push([path, entry.isFile ? await called(entry.file.bind(entry)) : entry]);
    return found;
  }

  add(gather) {
    this.pending++;
    this.queue = this.queue.then(async () => {
      try {
        this.say("Reading the files…");
        await this.send(await gather());
        this.say("");
        this.setTriggerValue("arrived", Date.now());
      } catch (error) {
        this.say(`Nothing was added. ${error.message}`, true);
      }
      this.pending--;
    });
  }

  async send(things) {
    const files = things.flat().map(([, file]) => file);
    if (files.length > this.data.mostFiles) throw new Error(this.data.tooMany);
    if (files.reduce((bytes, file) => bytes + file.size, 0) > this.data.mostBytes) throw new Error(this.data.tooLarge);
    const parts = [JSON.stringify(things.map((thing) => thing.map(([path, file]) => [path.toWellFormed(), file.size]))) + "\n"];
    for (let done = 0; done < files.length; done += READ_AT_ONCE) {
      this.say(`Reading the files: ${done.toLocaleString()} of ${files.length.toLocaleString()}`);
      // A browser opens all of a request's files at once, and runs out of handles at a few thousand.
      const batch = files.slice(done, done + READ_AT_ONCE);
      parts.push(...(await Promise.all(batch.map((file) => (file.size < SMALL_BYTES ? file.arrayBuffer() : file)))));
    }
    this.say("Sending them, and looking at what they are…");
    const response = await fetch(this.data.address, { method: "POST", body: new Blob(parts) }).catch(() => null);
    if (!response || response.status === 403) throw new Error("aplens has stopped, or was restarted. Reload this page.");
    if (!response.ok) throw new Error(await response.text());
  }

  say(text, isRefusal = false) {
    this.status.textContent = text;
    this.status.classList.toggle("refused", isRefusal);
  }
}

export default function ({ parentElement, data, setTriggerValue }) {
  const root = parentElement.querySelector(".ap-drop");
  Object.assign((root.zone ??= new DropZone(root)), { data, setTriggerValue });
  document.cookie = `${data.workCookie}-${location.port}=1; path=/; samesite=lax${data.holdsWork ? "" : "; max-age=0"}`;
  return () => setTimeout(() => root.isConnected || root.zone.open.abort());
}
