import "./styles/layout.css";
import "./styles/figures.css";
import "./styles/tabs.css";
import "./styles/study.css";
import "./styles/map.css";

export { RunDashboard } from "./RunDashboard";
export { StudyDashboard } from "./study/StudyDashboard";
